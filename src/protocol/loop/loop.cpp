#include "protocol/loop/loop.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>
#include <list>

#include "base/error.h"
#include "os/system_clock.h"
#include "protocol/wire/frame.h"

namespace berth {
namespace {

using Descriptor = asio::posix::stream_descriptor;

constexpr Millis kAcceptPause{100};
// So that a flood of connections leaves time for the links that are open.
constexpr int kMostAcceptsAtOnce = 16;

// What a peer may send before it has shown a certificate.
constexpr std::size_t kMostWithoutCertificate = std::size_t{64} << 10U;
constexpr Seconds kLastWriteTimeout{5};

// Bounds the memory that all links together hold, in messages that have not come whole or that the
// peer does not take. Past the limit, the links that have held much for longest are dropped.
class BufferBudget {
public:
    void note(const LinkPtr& link, std::size_t bytes) {
        auto held = std::ranges::find(holders_, link, &Holder::link);
        if (held == holders_.end()) held = holders_.insert(held, {link});
        total_ -= held->bytes;
        if (bytes < kMuch) {
            holders_.erase(held);
        } else {
            held->bytes = bytes;
            total_ += bytes;
        }
    }

    // Null if there is room.
    LinkPtr link_to_drop() const { return total_ > kMost ? holders_.front().link : nullptr; }

    static constexpr std::size_t kMuch = std::size_t{64} << 10U;
    static constexpr std::size_t kMost = std::size_t{256} << 20U;

private:
    struct Holder {
        LinkPtr link;
        std::size_t bytes = 0;
    };
    std::vector<Holder> holders_;
    std::size_t total_ = 0;
};

class AsioLink final : public Link, public std::enable_shared_from_this<AsioLink> {
public:
    AsioLink(asio::io_context& context, BufferBudget& budget, Fd socket, LinkHandlers handlers,
             std::unique_ptr<tls::Session> session)
        : socket_(context, socket.release()),
          budget_(budget),
          handlers_(std::move(handlers)),
          session_(std::move(session)) {}

    void start() {
        read();
        flush();
    }

    void send(std::string_view message) override {
        if (closed_ || hung_up_) return;
        enqueue([&] { return message; });
        flush();
    }

    void send_in_turn(std::function<std::string()> make) override {
        if (closed_ || hung_up_) return;
        is_spared_ = true;
        unmade_.push_back(std::move(make));
        flush();
    }

    void when_sent(std::function<void()> task) override {
        if (closed_ || hung_up_) return;
        on_sent_ = std::move(task);
        flush();
    }

    void pause_reading(bool is_paused) override {
        is_paused_ = is_paused;
        read();
    }

    bool has_peer_gone() override {
        pollfd state{.fd = socket_.native_handle(), .events = POLLRDHUP};
        return closed_ || poll(&state, 1, 0) > 0;
    }

    void close() override {
        closed_ = true;
        std::error_code ignored;
        ignored = socket_.close(ignored);
        free_buffers();
    }

    void close_when_sent() override {
        closed_ = true;
        if (queued_.empty()) {
            close();
            return;
        }
        auto timer =
            std::make_shared<asio::steady_timer>(socket_.get_executor(), kLastWriteTimeout);
        timer->async_wait([timer, self = weak_from_this()](std::error_code) {
            if (const auto link = self.lock()) link->close();
        });
    }

    void hang_up() override {
        hung_up_ = true;
        shutdown(socket_.native_handle(), SHUT_RDWR);
        free_buffers();
        pause_reading(false);
    }

    const tls::Session* session() const override { return session_.get(); }

private:
    void read() {
        if (closed_ || is_paused_ || is_reading_) return;
        is_reading_ = true;
        socket_.async_read_some(asio::buffer(input_), [self = shared_from_this()](
                                                          std::error_code error, std::size_t size) {
            if (self->closed_) return;
            if (error) {
                self->drop({.code = Code::unreachable, .message = self->why_closed(error)});
                return;
            }
            self->deliver({self->input_.data(), size});
            self->is_reading_ = false;
            self->read();
        });
    }

    // A socket tells its error once, to whichever of the reader and the writer comes first.
    std::string why_closed(std::error_code error) const {
        if (error != asio::error::eof) return error.message();
        return write_error_ ? write_error_.message() : "it closed the connection";
    }

    void deliver(std::string_view bytes) {
        try {
            if (hung_up_) return;
            frames_.feed(session_ ? decrypted(bytes) : bytes);
            while (!closed_) {
                const auto message = frames_.next();
                if (!message) {
                    check_budget();
                    return;
                }
                handlers_.on_message(shared_from_this(), *message);
            }
        } catch (const std::exception& problem) {
            drop(error_of(problem));
        }
    }

    std::string decrypted(std::string_view bytes) {
        std::string plain = session_->decrypt(bytes);
        flush();

        const std::size_t before = received_;
        received_ += bytes.size();
        if (before <= kMostWithoutCertificate && received_ > kMostWithoutCertificate &&
            !(session_->established() && session_->peer())) {
            fail(Code::too_large, "a host without a certificate sent too much");
        }
        return plain;
    }

    template <class Make>
    void enqueue(const Make& make) {
        try {
            if (session_) {
                session_->encrypt(framed(make()));
            } else {
                append_frame(queued_, make());
            }
        } catch (const Failure&) {
            hang_up();
        }
    }

    void flush() {
        while (write_queued() && !unmade_.empty()) {
            const auto make = std::move(unmade_.front());
            unmade_.pop_front();
            enqueue(make);
        }
        if (!queued_.empty()) {
            await_room();
        } else if (closed_) {
            close();
        } else {
            check_budget();
            if (on_sent_) asio::post(socket_.get_executor(), std::exchange(on_sent_, {}));
        }
    }

    // Straight to the socket, so that the peer reads one message while the next is being made.
    // Returns whether all has left.
    bool write_queued() {
        if (session_) queued_ += session_->take_output();
        while (sent_ < queued_.size()) {
            const ssize_t size = ::send(socket_.native_handle(), &queued_[sent_],
                                        queued_.size() - sent_, MSG_NOSIGNAL | MSG_DONTWAIT);
            if (size < 0 && errno == EAGAIN) return false;
            // The reader notices too, once it has read what is left.
            if (size < 0 && !write_error_) write_error_ = {errno, std::system_category()};
            sent_ = size < 0 ? queued_.size() : sent_ + static_cast<std::size_t>(size);
        }
        queued_.clear();
        if (queued_.capacity() >= BufferBudget::kMuch) queued_.shrink_to_fit();
        sent_ = 0;
        return true;
    }

    void await_room() {
        if (sent_ > queued_.size() / 2) {
            queued_.erase(0, sent_);
            sent_ = 0;
        }
        check_budget();

        if (awaits_room_) return;
        awaits_room_ = true;
        socket_.async_wait(Descriptor::wait_write,
                           [self = shared_from_this()](std::error_code error) {
                               self->awaits_room_ = false;
                               if (!error) self->flush();
                           });
    }

    void check_budget() {
        const std::size_t held = queued_.size() + frames_.size();
        if (held > BufferBudget::kMost) {
            hang_up();
            return;
        }

        const std::size_t bytes = is_spared_ ? 0 : held;
        const bool drew_before = draws_on_budget_;
        draws_on_budget_ = bytes >= BufferBudget::kMuch;
        if (!drew_before && !draws_on_budget_) return;
        budget_.note(shared_from_this(), bytes);
        while (const LinkPtr link = budget_.link_to_drop()) link->hang_up();
    }

    void free_buffers() {
        std::string().swap(queued_);
        sent_ = 0;
        unmade_.clear();
        on_sent_ = nullptr;
        frames_.take_rest();
        if (draws_on_budget_) budget_.note(shared_from_this(), 0);
        draws_on_budget_ = false;
    }

    void drop(const Error& reason) {
        if (closed_) return;
        close();
        if (handlers_.on_close) handlers_.on_close(shared_from_this(), reason);
    }

    Descriptor socket_;
    BufferBudget& budget_;
    LinkHandlers handlers_;
    std::unique_ptr<tls::Session> session_;
    bool closed_ = false;
    bool hung_up_ = false;
    bool is_reading_ = false;
    bool is_paused_ = false;
    bool awaits_room_ = false;
    bool draws_on_budget_ = false;
    bool is_spared_ = false;
    std::size_t received_ = 0;
    std::error_code write_error_;
    std::array<char, 16384> input_{};
    FrameReader frames_;
    std::string queued_;
    std::size_t sent_ = 0;
    std::list<std::function<std::string()>> unmade_;
    std::function<void()> on_sent_;
};

class AsioLoop final : public Loop {
public:
    void run() override {
        stop_signals_.async_wait([this](std::error_code, int) { context_.stop(); });
        context_.run();
    }

    void stop() override { context_.stop(); }

    const Clock& clock() const override { return clock_; }

    void post(std::function<void()> task) override { asio::post(context_, std::move(task)); }

    void after(Millis delay, std::function<void()> task) override {
        auto timer = std::make_shared<asio::steady_timer>(context_, delay);
        timer->async_wait([timer, task = std::move(task)](std::error_code) { task(); });
    }

    void accept(Fd listener, std::function<void(Fd)> on_connection) override {
        fcntl(listener.get(), F_SETFL, O_NONBLOCK);
        accept_waiting(std::make_shared<Descriptor>(context_, listener.release()), on_connection);
    }

    LinkPtr open(Fd socket, LinkHandlers handlers, std::unique_ptr<tls::Session> session) override {
        auto link = std::make_shared<AsioLink>(context_, budget_, std::move(socket),
                                               std::move(handlers), std::move(session));
        link->start();
        return link;
    }

private:
    void accept_waiting(const std::shared_ptr<Descriptor>& listener,
                        const std::function<void(Fd)>& on_connection) {
        const auto again = [=, this](auto...) { accept_waiting(listener, on_connection); };
        for (int accepted = 0; accepted < kMostAcceptsAtOnce; ++accepted) {
            Fd socket(accept4(listener->native_handle(), nullptr, nullptr, SOCK_CLOEXEC));
            if (socket) {
                on_connection(std::move(socket));
            } else if (errno == EAGAIN) {
                listener->async_wait(Descriptor::wait_read, again);
                return;
            } else {
                // Descriptors have run out, so the callers must wait their turn.
                after(kAcceptPause, again);
                return;
            }
        }
        post(again);
    }

    SystemClock clock_;
    asio::io_context context_{1};
    BufferBudget budget_;
    asio::signal_set stop_signals_{context_, SIGTERM, SIGINT};
};

}  // namespace

std::unique_ptr<Loop> make_loop() { return std::make_unique<AsioLoop>(); }

}  // namespace berth
