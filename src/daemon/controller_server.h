// Runs the controller: sockets in, one commit for each batch of events, and only then anything out.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/layout.h"
#include "controller/controller.h"
#include "daemon/loop.h"
#include "store/reserve.h"
#include "store/store.h"

namespace berth {

class ControllerServer {
public:
    ControllerServer(const Home& home, Site site, Loop& loop);

private:
    struct Answer {
        LinkPtr link;
        std::vector<Reply> replies;
    };

    void accept_command(Fd socket);
    void on_request(const LinkPtr& link, const User& caller, std::string_view message);
    std::vector<Reply> answer(const LinkPtr& link, const User& caller, std::string_view message);
    std::vector<Reply> pages(std::vector<JobView> jobs, bool more_to_come) const;

    void accept_agent(Fd socket);
    void on_node_message(const LinkPtr& link, std::string_view message);
    void on_agent_closed(const LinkPtr& link);

    void flush_soon();
    void flush();
    void send_effects();
    void recover(const Error& error);
    void set_alarm();

    Loop& loop_;
    Site site_;
    Store store_;
    Reserve reserve_;
    std::unique_ptr<State> state_;
    User owner_;

    std::map<std::string, LinkPtr> agents_;
    std::map<LinkPtr, JobRef> watchers_;
    std::vector<Answer> answers_;
    bool flush_posted_ = false;
    bool alarm_set_ = false;
    Deadline agents_welcome_{Millis{0}};
};

}  // namespace berth
