#include "daemon/loop.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>

#include "base/error.h"
#include "daemon/log.h"
#include "wire/frame.h"

namespace berth {
namespace {

using Descriptor = asio::posix::stream_descriptor;

constexpr std::size_t kLargestBacklog = std::size_t{256} << 20U;
constexpr Millis kAcceptPause{100};

class AsioLink final : public Link, public std::enable_shared_from_this<AsioLink> {
public:
    AsioLink(asio::io_context& context, Fd socket, LinkHandlers handlers)
        : socket_(context, socket.release()), handlers_(std::move(handlers)) {}

    void read() {
        socket_.async_read_some(asio::buffer(input_), [self = shared_from_this()](
                                                          std::error_code error, std::size_t size) {
            if (error) return self->drop();
            self->deliver({self->input_.data(), size});
            if (self->socket_.is_open()) self->read();
        });
    }

    void send(std::string_view message) override {
        if (!socket_.is_open()) return;
        // The reader then fails, and reports the close from the loop and not from inside the
        // caller.
        if (queued_.size() > kLargestBacklog) shutdown(socket_.native_handle(), SHUT_RDWR);
        queued_ += framed(message);
        if (leaving_.empty()) write();
    }

    void close() override {
        std::error_code ignored;
        ignored = socket_.close(ignored);
    }

private:
    void deliver(std::string_view bytes) {
        frames_.feed(bytes);
        try {
            while (socket_.is_open()) {
                const auto message = frames_.next();
                if (!message) return;
                handlers_.on_message(shared_from_this(), *message);
            }
        } catch (const Failure& failure) {
            log_warning(std::string("dropped a connection: ") + failure.what());
            drop();
        }
    }

    void write() {
        if (leaving_.empty()) leaving_.swap(queued_);
        if (leaving_.empty()) return;
        socket_.async_write_some(
            asio::buffer(leaving_) + sent_,
            [self = shared_from_this()](std::error_code error, std::size_t size) {
                if (error) return;  // the reader notices too, once it has read what is left
                self->sent_ += size;
                if (self->sent_ == self->leaving_.size()) {
                    self->leaving_ = {};
                    self->sent_ = 0;
                }
                self->write();
            });
    }

    void drop() {
        if (!socket_.is_open()) return;
        close();
        if (handlers_.on_close) handlers_.on_close(shared_from_this());
    }

    Descriptor socket_;
    LinkHandlers handlers_;
    std::array<char, 16384> input_{};
    FrameReader frames_;
    std::string queued_;
    std::string leaving_;
    std::size_t sent_ = 0;
};

class AsioLoop final : public Loop {
public:
    void run() override {
        stop_signals_.async_wait([this](std::error_code, int) { context_.stop(); });
        context_.run();
    }

    void post(std::function<void()> task) override { asio::post(context_, std::move(task)); }

    void after(Millis delay, std::function<void()> task) override {
        auto timer = std::make_shared<asio::steady_timer>(context_, delay);
        timer->async_wait([timer, task = std::move(task)](std::error_code) { task(); });
    }

    void accept(Fd listener, std::function<void(Fd)> on_connection) override {
        fcntl(listener.get(), F_SETFL, O_NONBLOCK);
        accept_waiting(std::make_shared<Descriptor>(context_, listener.release()), on_connection);
    }

    LinkPtr open(Fd socket, LinkHandlers handlers) override {
        auto link = std::make_shared<AsioLink>(context_, std::move(socket), std::move(handlers));
        link->read();
        return link;
    }

private:
    void accept_waiting(const std::shared_ptr<Descriptor>& listener,
                        const std::function<void(Fd)>& on_connection) {
        while (Fd socket{accept4(listener->native_handle(), nullptr, nullptr, SOCK_CLOEXEC)})
            on_connection(std::move(socket));
        const bool drained = errno == EAGAIN;
        const auto again = [=, this](auto...) { accept_waiting(listener, on_connection); };
        // Otherwise descriptors have run out, and the callers must wait their turn.
        drained ? listener->async_wait(Descriptor::wait_read, again) : after(kAcceptPause, again);
    }

    asio::io_context context_{1};
    asio::signal_set stop_signals_{context_, SIGTERM, SIGINT};
};

}  // namespace

std::unique_ptr<Loop> make_loop() { return std::make_unique<AsioLoop>(); }

}  // namespace berth
