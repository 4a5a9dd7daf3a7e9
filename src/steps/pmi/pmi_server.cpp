#include "steps/pmi/pmi_server.h"

#include <utility>

#include "base/error.h"
#include "base/format.h"
#include "base/units.h"
#include "steps/io/pump.h"

namespace berth::steps {
namespace {

// What PMI-1 calls the reply to each command that berth does not serve.
std::string name_of_refusal(const std::string& command) {
    return formatted("{}_result", cut(command, '_').before);
}

PmiFields lookup_result(const std::optional<std::string>& value) {
    if (!value) return {{"rc", "0"}, {"found", "FALSE"}};
    return {{"rc", "0"}, {"found", "TRUE"}, {"value", *value}};
}

}  // namespace

PmiServer::PmiServer(const MpiLayout& layout, ExchangeQueue::Post post,
                     std::function<void(Aborted)> on_abort)
    : layout_(layout),
      space_(layout, std::move(post), [this](bool passed) { leave_barrier(passed); }),
      on_abort_(std::move(on_abort)) {
    for (const MpiNode& node : layout.nodes) size_ += node.ranks.size();
}

Fd PmiServer::open_for(int rank, Environment& variables) {
    auto [ours, theirs] = make_socket_pair();
    set_nonblocking(ours);
    clients_[rank] = {.rank = rank, .socket = std::move(ours)};

    variables["PMI_FD"] = std::to_string(theirs.get());
    variables["PMI_RANK"] = std::to_string(rank);
    variables["PMI_SIZE"] = std::to_string(size_);
    variables["PMI_JOBID"] = layout_.name;
    return std::move(theirs);
}

// A task that does not read its replies is not heard, so what waits for it stays small.
void PmiServer::watch(Poller& poller) {
    for (auto& entry : clients_) {
        Client& client = entry.second;
        if (!client.socket) continue;
        if (client.unsent.empty()) {
            poller.when_readable(client.socket.get(), [&client, this] { read_from(client); });
            continue;
        }
        poller.when_writable(client.socket.get(), [&client] {
            const bool is_open = send_some(client.socket, client.unsent);
            if (!is_open) client.unsent.clear();
        });
    }
}

void PmiServer::read_from(Client& client) {
    const auto bytes = read_waiting(client.socket.get());
    if (!bytes) return;
    if (bytes->empty()) {
        client.socket = {};
        return;
    }

    client.reader.feed(*bytes);
    try {
        while (const auto command = client.reader.next()) {
            if (command->version == 1) {
                serve_pmi1(client, *command);
            } else {
                serve_pmi2(client, *command);
            }
        }
    } catch (const Failure&) {
        client.socket = {};  // the task has written something else to the descriptor
    }
}

void PmiServer::serve_pmi1(Client& client, const PmiCommand& command) {
    const std::string& name = command.name;
    const auto field = [&](std::string_view key) { return variable(command.fields, key); };
    const auto reply = [&](std::string_view reply_name, PmiFields fields) {
        client.unsent += pmi_reply(command, reply_name, std::move(fields));
    };

    if (name == "init") {
        const bool is_second = field("pmi_version") == "2";
        reply("response_to_init", {{"rc", "0"},
                                   {"pmi_version", is_second ? "2" : "1"},
                                   {"pmi_subversion", is_second ? "0" : "1"}});
    } else if (const PmiFields facts = facts_for(client, command); !facts.empty()) {
        reply(cut(name, '_').after, facts);
    } else if (name == "put") {
        space_.put(field("key"), field("value"));
        reply("put_result", {{"rc", "0"}, {"msg", "success"}});
    } else if (name == "get") {
        const auto value = space_.get(field("key"));
        reply("get_result", {{"rc", value ? "0" : "-1"},
                             {"msg", value ? "success" : "key_not_found"},
                             {"value", value.value_or("unknown")}});
    } else if (name == "barrier_in") {
        enter_barrier(client, command);
    } else if (name == "finalize") {
        reply("finalize_ack", {{"rc", "0"}});
    } else if (name == "abort") {
        abort(command);
    } else if (field("spawnssofar") == field("totspawns")) {
        // A spawn of several programs comes in parts, and only the last part is answered.
        reply(name_of_refusal(name), {{"rc", "-1"}, {"msg", "not_supported_by_srun_use_mpiexec"}});
    }
}

void PmiServer::serve_pmi2(Client& client, const PmiCommand& command) {
    const std::string& name = command.name;
    const std::string key = variable(command.fields, "key");
    const auto reply = [&](PmiFields fields) {
        client.unsent += pmi_reply(command, name + "-response", std::move(fields));
    };

    if (const PmiFields facts = facts_for(client, command); !facts.empty()) {
        reply(facts);
    } else if (name == "kvs-put") {
        space_.put(key, variable(command.fields, "value"));
        reply({{"rc", "0"}});
    } else if (name == "kvs-get" || name == "info-getjobattr") {
        reply(lookup_result(key == "universeSize" ? std::to_string(size_) : space_.get(key)));
    } else if (name == "kvs-fence") {
        enter_barrier(client, command);
    } else if (name == "info-putnodeattr") {
        node_attributes_[key] = variable(command.fields, "value");
        reply({{"rc", "0"}});
        for (auto& [rank, other] : clients_) answer_for_attribute(other);
    } else if (name == "info-getnodeattr") {
        client.awaits_attribute = command;
        answer_for_attribute(client);
    } else if (name == "finalize") {
        reply({{"rc", "0"}});
    } else if (name == "abort") {
        abort(command);
    } else {
        reply({{"rc", "-1"}, {"errmsg", "not supported by srun, so use mpiexec"}});
    }
}

// The reply to a question about the step itself; empty for any other command. As under Slurm, a
// task has no application number.
PmiFields PmiServer::facts_for(const Client& client, const PmiCommand& command) const {
    const std::string& name = command.name;
    if (name == "get_maxes") {
        return {{"rc", "0"},
                {"kvsname_max", "256"},
                {"keylen_max", "64"},
                {"vallen_max", std::to_string(kLongestPmiValue)}};
    }
    if (name == "get_appnum") return {{"rc", "0"}, {"appnum", "-1"}};
    if (name == "get_my_kvsname") return {{"rc", "0"}, {"kvsname", layout_.name}};
    if (name == "get_universe_size") return {{"rc", "0"}, {"size", std::to_string(size_)}};
    if (name == "job-getid") return {{"rc", "0"}, {"jobid", layout_.name}};
    if (name != "fullinit") return {};
    return {{"rc", "0"},
            {"pmi-version", "2"},
            {"pmi-subversion", "0"},
            {"rank", std::to_string(client.rank)},
            {"size", std::to_string(size_)},
            {"appnum", "-1"},
            {"debugged", "FALSE"},
            {"pmiverbose", "FALSE"}};
}

void PmiServer::enter_barrier(Client& client, const PmiCommand& command) {
    if (client.in_barrier) return;
    client.in_barrier = command;
    ++in_barrier_;

    if (space_.has_lost_a_task()) {
        leave_barrier(false);
    } else if (in_barrier_ == clients_.size()) {
        space_.arrive();
    }
}

// MPICH takes no notice of a barrier that fails, and goes on to spin. So the step is killed.
void PmiServer::leave_barrier(bool passed) {
    if (!passed) {
        if (in_barrier_ > 0)
            on_abort_({1, "one task has ended, while the others wait for it to join them in MPI"});
        return;
    }

    in_barrier_ = 0;
    for (auto& [rank, client] : clients_) {
        const std::optional<PmiCommand> command = std::exchange(client.in_barrier, std::nullopt);
        if (!command) continue;

        const char* name = command->version == 1 ? "barrier_out" : "kvs-fence-response";
        client.unsent += pmi_reply(*command, name, {{"rc", "0"}});
    }
}

void PmiServer::answer_for_attribute(Client& client) {
    if (!client.awaits_attribute) return;
    const PmiCommand& command = *client.awaits_attribute;
    const auto found = node_attributes_.find(variable(command.fields, "key"));
    const bool is_there = found != node_attributes_.end();
    if (!is_there && upper(variable(command.fields, "wait")) == "TRUE") return;

    client.unsent +=
        pmi_reply(command, "info-getnodeattr-response",
                  lookup_result(is_there ? std::optional(found->second) : std::nullopt));
    client.awaits_attribute.reset();
}

// The task gets no reply, since the whole step is killed. Slurm's PMI-2 library sends no code.
void PmiServer::abort(const PmiCommand& command) {
    constexpr std::int64_t kExitCodes = 256;
    const std::string text = variable(command.fields, "exitcode");
    const bool is_negative = text.starts_with('-');
    const std::int64_t code = to_number(text.substr(is_negative ? 1 : 0)).value_or(1) % kExitCodes;
    on_abort_({.code = static_cast<int>(is_negative ? kExitCodes - code : code)});
}

}  // namespace berth::steps
