#include "steps/tunnel/tunnel.h"

#include <sys/socket.h>

#include "steps/io/pump.h"

namespace berth::steps {

Seconds link_timeout(bool interactive) {
    return interactive ? Seconds{18} : std::chrono::minutes{15};
}

Tunnel::Tunnel(Fd network, std::unique_ptr<tls::Session> session)
    : network_(std::move(network)),
      session_(std::move(session)),
      for_network_(session_->take_output()) {
    set_nonblocking(network_);
}

void Tunnel::connect(Fd local) {
    local_ = std::move(local);
    set_nonblocking(local_);
}

void Tunnel::watch(Poller& poller) {
    if (!session_->established()) {
        if (handshake_deadline_.passed()) end_receiving(Code::unreachable, "it is silent");
        poller.wake_by(handshake_deadline_);
    }

    if (!for_network_.empty()) {
        poller.when_writable(network_.get(), [this] { write_network(); });
    } else if (session_->established() && !sent_all_) {
        poller.when_readable(local_.get(), [this] { read_local(); });
    }

    if (!for_local_.empty()) {
        poller.when_writable(local_.get(), [this] { write_local(); });
    } else if (!received_all_) {
        poller.when_readable(network_.get(), [this] { read_network(); });
    }
}

void Tunnel::read_network() {
    const auto bytes = read_waiting(network_.get());
    if (!bytes) return;
    if (bytes->empty()) {
        end_receiving(Code::unreachable, "it closed the connection");
        return;
    }

    try {
        for_local_ = session_->decrypt(*bytes);
    } catch (const Failure&) {
        end_receiving(Code::job_finished, "it does not accept the job's ticket");
    }
    for_network_ += session_->take_output();
    write_network();
    if (local_) write_local();
}

void Tunnel::write_network() {
    if (send_some(network_, for_network_)) return;
    if (!session_->established()) end_receiving(Code::unreachable, errno_text(errno));
    for_network_.clear();
    sent_all_ = true;
}

void Tunnel::read_local() {
    const auto bytes = read_waiting(local_.get());
    if (!bytes || sent_all_) return;
    if (bytes->empty()) {
        sent_all_ = true;
        shutdown(network_.get(), SHUT_WR);
        return;
    }

    try {
        session_->encrypt(*bytes);
    } catch (const Failure&) {
        sent_all_ = true;  // what came in was damaged, and has ended the session
    }
    for_network_ += session_->take_output();
    write_network();
}

void Tunnel::write_local() {
    if (send_some(local_, for_local_)) return;
    for_local_.clear();
    received_all_ = true;
}

void Tunnel::end_receiving(Code code, std::string reason) {
    received_all_ = true;
    if (session_->established()) {
        shutdown(local_.get(), SHUT_WR);
    } else if (!failure_) {
        failure_ = Error{.code = code, .message = std::move(reason)};
    }
}

}  // namespace berth::steps
