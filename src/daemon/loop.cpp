#include "daemon/loop.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>

#include "base/error.h"
#include "wire/frame.h"

namespace berth {
namespace {

using Descriptor = asio::posix::stream_descriptor;

constexpr std::size_t kLargestBacklog = std::size_t{256} << 20U;
constexpr Millis kAcceptPause{100};

// What a peer may send before it has shown a certificate.
constexpr std::size_t kMostFromStranger = std::size_t{64} << 10U;
constexpr Seconds kFarewellPatience{5};

class AsioLink final : public Link, public std::enable_shared_from_this<AsioLink> {
public:
    AsioLink(asio::io_context& context, Fd socket, LinkHandlers handlers,
             std::unique_ptr<tls::Session> session)
        : socket_(context, socket.release()),
          handlers_(std::move(handlers)),
          session_(std::move(session)) {}

    void start() {
        read();
        flush();
    }

    void send(std::string_view message) override {
        if (closed_) return;
        if (queued_.size() > kLargestBacklog) hang_up();
        try {
            session_ ? session_->encrypt(framed(message)) : void(queued_ += framed(message));
        } catch (const Failure&) {
            hang_up();
        }
        flush();
    }

    void close() override {
        closed_ = true;
        std::error_code ignored;
        ignored = socket_.close(ignored);
    }

    void close_when_sent() override {
        closed_ = true;
        if (leaving_.empty()) return close();
        auto timer =
            std::make_shared<asio::steady_timer>(socket_.get_executor(), kFarewellPatience);
        timer->async_wait([timer, self = weak_from_this()](std::error_code) {
            if (const auto link = self.lock()) link->close();
        });
    }

    void hang_up() override { shutdown(socket_.native_handle(), SHUT_RDWR); }

    const tls::Session* session() const override { return session_.get(); }

private:
    void read() {
        socket_.async_read_some(asio::buffer(input_), [self = shared_from_this()](
                                                          std::error_code error, std::size_t size) {
            if (self->closed_) return;
            if (error)
                return self->drop({.code = Code::unreachable, .message = self->why_closed(error)});
            self->deliver({self->input_.data(), size});
            if (!self->closed_) self->read();
        });
    }

    std::string why_closed(std::error_code error) const {
        if (write_error_) error = write_error_;
        return error == asio::error::eof ? "it closed the connection" : error.message();
    }

    void deliver(std::string_view bytes) {
        try {
            frames_.feed(session_ ? decrypted(bytes) : bytes);
            while (!closed_) {
                const auto message = frames_.next();
                if (!message) return;
                handlers_.on_message(shared_from_this(), *message);
            }
        } catch (const std::exception& problem) {
            drop(error_of(problem));
        }
    }

    std::string decrypted(std::string_view bytes) {
        std::string plain = session_->decrypt(bytes);
        flush();
        const std::size_t before = std::exchange(received_, received_ + bytes.size());
        if (before <= kMostFromStranger && received_ > kMostFromStranger &&
            !(session_->established() && session_->peer())) {
            fail(Code::too_large, "a host without a certificate sent too much");
        }
        return plain;
    }

    void flush() {
        if (session_) queued_ += session_->take_output();
        if (leaving_.empty()) write();
    }

    void write() {
        if (leaving_.empty()) leaving_.swap(queued_);
        if (leaving_.empty()) return closed_ ? close() : void();
        socket_.async_write_some(
            asio::buffer(leaving_) + sent_,
            [self = shared_from_this()](std::error_code error, std::size_t size) {
                self->write_error_ = error;
                if (error) return;  // the reader notices too, once it has read what is left
                self->sent_ += size;
                if (self->sent_ == self->leaving_.size()) {
                    self->leaving_ = {};
                    self->sent_ = 0;
                }
                self->write();
            });
    }

    void drop(const Error& reason) {
        if (closed_) return;
        close();
        if (handlers_.on_close) handlers_.on_close(shared_from_this(), reason);
    }

    Descriptor socket_;
    LinkHandlers handlers_;
    std::unique_ptr<tls::Session> session_;
    bool closed_ = false;
    std::size_t received_ = 0;
    std::error_code write_error_;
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

    void stop() override { context_.stop(); }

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
        auto link = std::make_shared<AsioLink>(context_, std::move(socket), std::move(handlers),
                                               std::move(session));
        link->start();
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
