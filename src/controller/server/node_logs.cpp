// Has a job's own node read its log, for a user whose host does not share that file.
#include <algorithm>

#include "base/format.h"
#include "controller/server/agent_links.h"
#include "protocol/codec/codec.h"

namespace berth::controller {
namespace {

constexpr int kMostLogReadingsForOneUser = 8;
// The node gives up sooner than this, unless it has gone.
constexpr Seconds kLogReadingTimeout{15};

}  // namespace

void AgentLinks::read_log(const std::string& node, const LinkPtr& asker, ReadLog order) {
    const auto agent = agents_.find(node);
    const Node* known = commits_.state().find_node(node);
    if (agent == agents_.end() || known == nullptr) {
        fail(Code::wrong_state, formatted("it is on {}, which is out of contact", in_quotes(node)),
             "try again when 'berth nodes' shows that node online");
    }
    if (known->agent_generation < kGenerationWithSnapshots) {
        fail(Code::unsupported, formatted("it is on {}, whose berth is too old to send it", node),
             "ask the administrator to upgrade that node");
    }
    const auto is_users = [&](const auto& one) { return one.second.user == order.user.uid; };
    if (std::ranges::count_if(log_readings_, is_users) >= kMostLogReadingsForOneUser)
        fail(Code::too_often, "too many of your files are being read at once",
             "try again in a moment");

    ++last_log_reading_;
    order.serial = last_log_reading_;
    log_readings_[order.serial] = {.node = node, .asker = asker, .user = order.user.uid};
    agent->second->send(encode(Order(order)));
    loop_.after(kLogReadingTimeout,
                [this, node, serial = order.serial] { on_log_read(node, {.serial = serial}); });
}

// An empty reply stands for none. Whatever else a node sends, the user gets only a piece of a log
// or an error.
void AgentLinks::on_log_read(const std::string& node, const LogRead& answer) {
    const auto reading = log_readings_.find(answer.serial);
    if (reading == log_readings_.end() || reading->second.node != node) return;

    Reply reply = Error{.code = Code::system,
                        .message = formatted("{} did not read it in time", node),
                        .fix = "try again later"};
    if (!answer.reply.empty()) {
        auto given = decode<Reply>(answer.reply);
        if (std::holds_alternative<LogPiece>(given) || std::holds_alternative<Error>(given))
            reply = std::move(given);
    }
    reading->second.asker->send(encode(reply));
    log_readings_.erase(reading);
}

}  // namespace berth::controller
