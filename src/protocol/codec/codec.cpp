// Whole numbers, enumerators and times are signed varints. A variant is a message whose one field
// has the number of the alternative, as a protobuf `oneof` does, and a map is repeated pairs.
// Every message on a connection is a variant, and ends with its sender's protocol version.
#include "protocol/codec/codec.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include <array>
#include <limits>

#include "base/members.h"
#include "protocol/codec/launch_codec.h"
#include "protocol/codec/schema/cluster_view.h"
#include "protocol/codec/schema/gpus.h"
#include "protocol/codec/schema/jobs.h"
#include "protocol/codec/schema/logs.h"
#include "protocol/codec/schema/orders.h"
#include "protocol/codec/schema/requests.h"
#include "protocol/codec/schema/site.h"
#include "protocol/codec/schema/steps.h"
#include "protocol/codec/schema/subscriptions.h"
#include "protocol/codec/schema/user_helper.h"
#include "protocol/codec/version.h"

namespace berth {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;
using protozero::pbf_writer;
using Tag = protozero::pbf_tag_type;

constexpr int kDeepestNesting = 64;
// Far above the number of any alternative. A reader of version 1 stops at the alternative.
constexpr Tag kSpeaksTag = 1000;
constexpr Tag kOldestPeerTag = 1001;

template <class T, template <class...> class Template>
constexpr bool kIsA = false;
template <template <class...> class Template, class... Args>
constexpr bool kIsA<Template<Args...>, Template> = true;

template <class T>
constexpr bool kIsOptionalList = false;
template <class Element>
constexpr bool kIsOptionalList<std::optional<std::vector<Element>>> = true;

template <class T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;

template <Tag... Tags>
consteval bool are_distinct() {
    std::array<Tag, sizeof...(Tags)> tags{Tags...};
    std::ranges::sort(tags);
    return std::ranges::adjacent_find(tags) == tags.end();
}

template <class Alternative, class... Kinds>
consteval Tag tag_of(schema::OneOf<Kinds...> /*kinds*/) {
    static_assert(are_distinct<Kinds::kNumber...>(), "the schema uses a number twice");
    static_assert((std::is_same_v<Alternative, typename Kinds::Type> || ...),
                  "the schema leaves out an alternative");
    return ((std::is_same_v<Alternative, typename Kinds::Type> ? Kinds::kNumber : 0) + ...);
}

[[noreturn]] void malformed(std::string_view problem) {
    fail(Code::bad_state, "cannot read a message: " + std::string(problem),
         "if berth was upgraded, restart it with: berth down && berth up");
}

struct Output {
    std::string& bytes;
    // A field that is zero or empty, and is so by default, is left out. What is stored
    // must not change its meaning when a default does.
    bool is_terse = false;

    pbf_writer writer() const { return pbf_writer(bytes); }
};

template <class T>
void write_body(Output out, const T& message);

// In place, with one byte kept for the length, which is enough for most.
template <class T>
void write_nested(Output out, Tag tag, const T& message) {
    out.writer().add_bytes(tag, "", 0);
    const std::size_t start = out.bytes.size();
    write_body(out, message);
    std::array<char, protozero::max_varint_length> length{};
    const int size = protozero::add_varint_to_buffer(length.data(), out.bytes.size() - start);
    if (size == 1) {
        out.bytes[start - 1] = length[0];
    } else {
        out.bytes.replace(start - 1, 1, length.data(), static_cast<std::size_t>(size));
    }
}

template <class T>
bool is_blank(const T& value) {
    if constexpr (Number<T> || kIsA<T, std::chrono::duration> || std::is_same_v<T, std::string>) {
        return value == T{};
    } else {
        return false;
    }
}

template <class T>
void write_field(Output out, Tag tag, const T& value) {
    if constexpr (Number<T>) {
        out.writer().add_sint64(tag, static_cast<std::int64_t>(value));
    } else if constexpr (std::is_same_v<T, double>) {
        out.writer().add_double(tag, value);
    } else if constexpr (kIsA<T, std::chrono::duration>) {
        out.writer().add_sint64(tag, value.count());
    } else if constexpr (kIsA<T, std::chrono::time_point>) {
        out.writer().add_sint64(tag, value.time_since_epoch().count());
    } else if constexpr (std::is_same_v<T, std::string>) {
        out.writer().add_bytes(tag, value);
    } else if constexpr (kIsOptionalList<T>) {
        // In a message of its own, so that an empty list differs from none.
        if (value) write_field(out, tag, std::pair(*value, 0));
    } else if constexpr (kIsA<T, std::optional> || kIsA<T, std::shared_ptr>) {
        if (value) write_field(out, tag, *value);
    } else if constexpr (kIsA<T, std::vector> || kIsA<T, std::map>) {
        for (const auto& element : value) write_field(out, tag, element);
    } else {
        write_nested(out, tag, value);
    }
}

template <class T>
void write_member(Output out, Tag tag, const T& value, const T& by_default) {
    if (out.is_terse && is_blank(value) && is_blank(by_default)) return;
    write_field(out, tag, value);
}

void write_versions(Output out) {
    write_field(out, kSpeaksTag, kOwnProtocol.speaks);
    write_field(out, kOldestPeerTag, kOwnProtocol.oldest_peer);
}

template <class T>
void write_body(Output out, const T& message) {
    if constexpr (kIsA<T, std::variant>) {
        std::visit(
            [&]<class Alternative>(const Alternative& one) {
                write_field(out, tag_of<Alternative>(schema::Kinds<T>{}), one);
            },
            message);
        write_versions(out);
    } else if constexpr (kIsA<T, std::pair>) {
        write_field(out, 1, message.first);
        write_field(out, 2, message.second);
    } else {
        schema::fields(message, [&]<class... Fields>(Fields... fields) {
            static_assert(ListsEveryMember<T, typename Fields::Type...>,
                          "the schema leaves out a member, or lists the members out of order");
            static_assert(are_distinct<Fields::kNumber...>(), "the schema uses a number twice");
            static const T kDefaults{};
            schema::fields(kDefaults, [&](Fields... defaults) {
                (write_member(out, Fields::kNumber, fields.value, defaults.value), ...);
            });
        });
    }
}

// What a message may still take.
struct Allowance {
    int depth = kDeepestNesting;
    // Two bytes can stand for an element of hundreds.
    std::size_t room = std::numeric_limits<std::size_t>::max();
    // So that sums of times cannot overflow.
    std::optional<std::chrono::years> longest;

    void take(std::size_t bytes) {
        if (bytes > room) fail(Code::too_large, "the request has too many parts", "split it up");
        room -= bytes;
    }
};

constexpr Allowance kForRequests{.room = std::size_t{64} << 20U,
                                 .longest = std::chrono::years{100'000}};

template <class T>
void read_body(pbf_reader in, T& message, Allowance& left);

void expect(const pbf_reader& in, pbf_wire_type type) {
    if (in.wire_type() != type) malformed("a field has the wrong type");
}

template <class T>
void read_field(pbf_reader& in, T& value, Allowance& left) {
    if constexpr (Number<T>) {
        expect(in, pbf_wire_type::varint);
        value = static_cast<T>(in.get_sint64());
    } else if constexpr (kIsA<T, std::chrono::duration>) {
        expect(in, pbf_wire_type::varint);
        value = T(in.get_sint64());
        if (left.longest) value = std::clamp<T>(value, -*left.longest, *left.longest);
    } else if constexpr (std::is_same_v<T, double>) {
        expect(in, pbf_wire_type::fixed64);
        value = in.get_double();
    } else if constexpr (kIsA<T, std::chrono::time_point>) {
        typename T::duration since_epoch{};
        read_field(in, since_epoch, left);
        value = T(since_epoch);
    } else if constexpr (std::is_same_v<T, std::string>) {
        expect(in, pbf_wire_type::length_delimited);
        const protozero::data_view bytes = in.get_view();
        value.assign(bytes.data(), bytes.size());
    } else if constexpr (kIsOptionalList<T>) {
        std::pair<typename T::value_type, int> wrapped;
        read_field(in, wrapped, left);
        value = std::move(wrapped.first);
    } else if constexpr (kIsA<T, std::optional>) {
        read_field(in, value.emplace(), left);
    } else if constexpr (kIsA<T, std::shared_ptr>) {
        auto pointee = std::make_shared<std::remove_const_t<typename T::element_type>>();
        read_field(in, *pointee, left);
        value = std::move(pointee);
    } else if constexpr (kIsA<T, std::vector>) {
        left.take(sizeof(typename T::value_type));
        read_field(in, value.emplace_back(), left);
    } else if constexpr (kIsA<T, std::map>) {
        std::pair<typename T::key_type, typename T::mapped_type> entry;
        left.take(sizeof entry);
        read_field(in, entry, left);
        value.insert(value.end(), std::move(entry));
    } else {
        expect(in, pbf_wire_type::length_delimited);
        read_body(in.get_message(), value, left);
    }
}

// Reads the field that `in` is at, if it has this tag.
template <class T>
bool read_if(Tag tag, pbf_reader& in, T& value, Allowance& left) {
    if (in.tag() != tag) return false;
    read_field(in, value, left);
    return true;
}

template <class... Fields>
void read_members(pbf_reader in, Allowance& left, Fields... fields) {
    while (in.next()) {
        const bool is_known = (read_if(Fields::kNumber, in, fields.value, left) || ...);
        if (!is_known) in.skip();
    }
}

template <class Kind, class Variant>
bool read_if_kind(pbf_reader& in, Variant& variant, Allowance& left) {
    if (in.tag() != Kind::kNumber) return false;
    read_field(in, variant.template emplace<typename Kind::Type>(), left);
    return true;
}

template <class Variant, class... Kinds>
void read_variant(pbf_reader in, Variant& variant, Allowance& left,
                  schema::OneOf<Kinds...> /*kinds*/) {
    // The version is written last but read first, since it decides whether the rest means anything.
    ProtocolVersion peer;
    read_members(in, left, schema::field<kSpeaksTag>(peer.speaks),
                 schema::field<kOldestPeerTag>(peer.oldest_peer));
    require_compatible(peer);

    if (!in.next()) malformed("it is empty");
    const bool is_known = (read_if_kind<Kinds>(in, variant, left) || ...);
    if (!is_known) malformed("it is of a kind that this version does not know");
}

template <class T>
void read_body(pbf_reader in, T& message, Allowance& left) {
    if (left.depth < 0) malformed("it nests too deeply");
    --left.depth;
    if constexpr (kIsA<T, std::variant>) {
        read_variant(in, message, left, schema::Kinds<T>{});
    } else if constexpr (kIsA<T, std::pair>) {
        read_members(in, left, schema::field<1>(message.first), schema::field<2>(message.second));
    } else {
        schema::fields(message, [&](auto... fields) { read_members(in, left, fields...); });
    }
    ++left.depth;
    if constexpr (std::is_same_v<T, IndexSet>) {
        if (!message.well_formed()) malformed("an array's indices are out of order");
    } else if constexpr (std::is_same_v<T, JobView>) {
        if (!message.submission) malformed("a job lacks its request");
    }
}

}  // namespace

template <class Message>
std::string encode(const Message& message) {
    std::string bytes;
    write_body({bytes, std::is_same_v<Message, Reply>}, message);
    return bytes;
}

template <class Message>
std::string encode_tersely(const Message& message) {
    std::string bytes;
    write_body({bytes, true}, message);
    return bytes;
}

template std::string encode_tersely(const Submission&);

template <class Message>
Message decode(std::string_view bytes) {
    Message message;
    Allowance left = std::is_same_v<Message, Request> ? kForRequests : Allowance{};
    try {
        read_body(pbf_reader(bytes.data(), bytes.size()), message, left);
    } catch (const protozero::exception& problem) {
        malformed(problem.what());
    }
    return message;
}

int version_spoken_in(std::string_view bytes) {
    ProtocolVersion peer;
    Allowance left;
    read_members(pbf_reader(bytes.data(), bytes.size()), left,
                 schema::field<kSpeaksTag>(peer.speaks));
    return peer.speaks;
}

bool is_delay(std::string_view reply) {
    pbf_reader in(reply.data(), reply.size());
    return in.next() && in.tag() == tag_of<Delay>(schema::Kinds<Reply>{});
}

// The three fields are written again behind the others. A reader takes the later of two numbers,
// and merges two messages.
std::string encode_launch_order(std::string_view common, const Launch& own) {
    std::string own_fields;
    const auto write_if_own = [&]<class Field>(Field field) {
        const void* member = &field.value;
        if (member == &own.part || member == &own.target || member == &own.own_allocation)
            write_field({own_fields}, Field::kNumber, field.value);
    };
    schema::fields(own, [&](auto... fields) { (write_if_own(fields), ...); });

    constexpr std::size_t kRoomForTags = 32;
    std::string bytes;
    bytes.reserve(common.size() + own_fields.size() + kRoomForTags);
    pbf_writer(bytes).add_bytes_vectored(tag_of<Launch>(schema::Kinds<Order>{}), common,
                                         own_fields);
    write_versions({bytes});
    return bytes;
}

#define BERTH_CODEC(Message)                     \
    template std::string encode(const Message&); \
    template Message decode<Message>(std::string_view)

BERTH_CODEC(Request);
BERTH_CODEC(Reply);
BERTH_CODEC(Order);
BERTH_CODEC(NodeMessage);
BERTH_CODEC(Launch);
BERTH_CODEC(LaunchRecord);
BERTH_CODEC(Report);
BERTH_CODEC(Submission);
BERTH_CODEC(Event);
BERTH_CODEC(StepRecord);
BERTH_CODEC(Payload);
BERTH_CODEC(SavedRequest);
BERTH_CODEC(Job);
BERTH_CODEC(JobView);
BERTH_CODEC(Node);
BERTH_CODEC(NodeView);
BERTH_CODEC(NodeTimeline);
BERTH_CODEC(ClusterView);
BERTH_CODEC(JobQuery);
BERTH_CODEC(Commitments);
BERTH_CODEC(Token);
BERTH_CODEC(Notification);
BERTH_CODEC(Delivery);
BERTH_CODEC(UserHelperTask);
BERTH_CODEC(HookCall);
BERTH_CODEC(HookAnswer);
BERTH_CODEC(History);
BERTH_CODEC(NameQuestion);
BERTH_CODEC(NameAnswer);
BERTH_CODEC(GpuQuestion);
BERTH_CODEC(GpuAnswer);
BERTH_CODEC(steps::Call);
BERTH_CODEC(steps::Answer);
BERTH_CODEC(steps::Dial);
BERTH_CODEC(MpiLayout);
BERTH_CODEC(steps::MpiNote);
BERTH_CODEC(MpiReport);
BERTH_CODEC(MpiExchange);

}  // namespace berth
