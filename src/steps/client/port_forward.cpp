#include "steps/client/port_forward.h"

#include <arpa/inet.h>
#include <unistd.h>

#include <fstream>

#include "base/format.h"
#include "base/units.h"
#include "protocol/wire/socket.h"
#include "protocol/wire/tcp.h"
#include "steps/client/splices.h"

namespace berth::steps {
namespace {

// As /proc/net/tcp writes it. An IPv6 socket's address ends in the same.
std::string kernel_spelling(const Address& address) {
    in_addr number{};
    inet_pton(AF_INET, address.host.c_str(), &number);
    return formatted("{:08X}:{:04X}", number.s_addr, address.port);
}

// The user at the other end of a connection within this host. Empty if that end has been closed.
std::optional<uid_t> caller_of(const Fd& socket) {
    constexpr std::size_t kUidField = 7;
    constexpr std::size_t kInodeField = 9;
    const std::string theirs = kernel_spelling(peer_address(socket));
    const std::string ours = kernel_spelling(own_address(socket));
    for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
        std::ifstream rows(table);
        for (std::string row; std::getline(rows, row);) {
            const Strings fields = items(row, " ");
            // A socket that no process has open any more is listed as root's.
            if (fields.size() > kInodeField && fields[1].ends_with(theirs) &&
                fields[2].ends_with(ours) && fields[kInodeField] != "0") {
                return static_cast<uid_t>(to_number(fields[kUidField]).value_or(-1));
            }
        }
    }
    return std::nullopt;
}

class JobPortRoute final : public PortRoute {
public:
    JobPortRoute(JobConnection job_connection, std::size_t part, int port)
        : job_connection_(std::move(job_connection)), part_(part), port_(port) {}

    void carry(Fd local) override {
        Connection connection = job_connection_.connect_to_node(part_);
        connection.call(PortCall{port_});
        splices_.add(std::move(connection), std::move(local));
    }

    bool advance(const OnRefusal& on_refusal) override {
        while (job_connection_.next_news()) {
        }
        splices_.advance(on_refusal);
        return job_connection_.status() == JobConnection::Status::present;
    }

    void watch(Poller& poller) override {
        splices_.watch(poller);
        job_connection_.watch(poller);
    }

private:
    JobConnection job_connection_;
    std::size_t part_;
    int port_;
    Splices splices_;
};

void accept_callers(PortRoute& route, const Fd& listener, const OnRefusal& on_refusal) {
    while (Fd local = accept_from(listener)) {
        const auto caller = caller_of(local);
        if (caller == geteuid() || caller == 0) {
            tune_connection(local);
            route.carry(std::move(local));
        } else if (caller) {
            on_refusal({Code::denied, formatted("refused a connection from uid {}", *caller)});
        }
    }
}

}  // namespace

std::unique_ptr<PortRoute> route_through_job(JobConnection job_connection, std::size_t part,
                                             int port) {
    return std::make_unique<JobPortRoute>(std::move(job_connection), part, port);
}

void forward_port(PortRoute& route, const Fd& listener, const OnRefusal& on_refusal) {
    for (Poller poller;; poller.wait()) {
        accept_callers(route, listener, on_refusal);
        const bool is_open = route.advance(on_refusal);
        if (!is_open) return;

        route.watch(poller);
        poller.when_readable(listener.get(), [] {});
    }
}

}  // namespace berth::steps
