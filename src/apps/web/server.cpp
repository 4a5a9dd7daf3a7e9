#include "apps/web/server.h"

#include <httplib.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>

#include "apps/web/api.h"
#include "apps/web/connection_threads.h"
#include "base/format.h"
#include "client/connection/cluster.h"
#include "os/account.h"
#include "os/diagnostic.h"
#include "os/fd.h"
#include "os/process.h"
#include "os/system.h"

namespace berth::web {
namespace {

// Beside the live streams. A read of a log may wait for the file to grow.
constexpr int kMostOtherRequests = 400;
constexpr std::size_t kLargestBody = std::size_t{1} << 20U;
constexpr std::chrono::hours kLinkLife{12};

// Nothing may come from elsewhere, run inline, or put the page in a frame.
constexpr const char* kContentPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

WebRequest request_of(const httplib::Request& request) {
    WebRequest plain{.method = request.method == "HEAD" ? "GET" : request.method,
                     .path = request.path,
                     .query = Environment(request.params.begin(), request.params.end()),
                     .body = request.body,
                     .idempotency_key = request.get_header_value("Idempotency-Key")};
    const std::string credentials = request.get_header_value("Authorization");
    if (lower(cut(credentials, ' ').before) == "bearer")
        plain.token = trim(cut(credentials, ' ').after);
    // A browser says so itself, also behind a proxy that rewrites Host.
    const std::string site = request.get_header_value("Sec-Fetch-Site");
    const std::string origin = request.get_header_value("Origin");
    plain.is_from_elsewhere =
        site.empty()
            ? !origin.empty() && !origin.ends_with("://" + request.get_header_value("Host"))
            : site != "same-origin" && site != "none";
    return plain;
}

std::string percent_encoded(std::string_view text) {
    std::string encoded;
    for (const char byte : text) {
        const bool is_plain = is_letter(byte) || is_digit(byte) || contains("._-", {&byte, 1});
        encoded += is_plain ? std::string(1, byte)
                            : formatted("%{:02X}", static_cast<unsigned char>(byte));
    }
    return encoded;
}

void send(const WebResponse& answer, httplib::Response& response) {
    response.status = answer.status;
    if (answer.status == 401) response.set_header("WWW-Authenticate", "Bearer");
    if (!answer.file_name.empty()) {
        response.set_header("Content-Disposition",
                            "attachment; filename*=UTF-8''" + percent_encoded(answer.file_name));
    }
    if (!answer.stream) {
        response.set_content(answer.body, answer.type);
        return;
    }

    // Or nginx would hold the body back until it had a buffer full.
    response.set_header("X-Accel-Buffering", "no");
    response.set_chunked_content_provider(
        answer.type, [stream = answer.stream](std::size_t /*offset*/, httplib::DataSink& sink) {
            try {
                // An empty chunk would end the body.
                stream([&](std::string_view bytes) {
                    return bytes.empty() || sink.write(bytes.data(), bytes.size());
                });
            } catch (const std::exception&) {
                return false;
            }
            sink.done();
            return true;
        });
}

// Only a request that has the right to, and says how long it is, gets its body read.
httplib::Server::HandlerResponse route_early(Api& api, const httplib::Request& request,
                                             httplib::Response& response) {
    // The library would compress at its slowest, and cut ranges that it has not checked.
    auto& own =
        const_cast<httplib::Request&>(request);  // NOLINT(cppcoreguidelines-pro-type-const-cast)
    own.headers.erase("Accept-Encoding");
    own.ranges.clear();
    own.headers.erase("Content-Type");

    const auto length = to_number(request.get_header_value("Content-Length"));
    const bool is_encoded =
        request.has_header("Transfer-Encoding") || request.has_header("Content-Encoding");
    const Body body = length > kLargestBody ? Body::too_large : Body::plain;
    if (request.method != "POST" || (!is_encoded && length.value_or(0) == 0)) {
        send(api.answer(request_of(request)), response);
    } else if (const auto refusal =
                   api.refusal_of(request_of(request), is_encoded ? Body::encoded : body)) {
        send(*refusal, response);
    } else {
        return httplib::Server::HandlerResponse::Unhandled;
    }
    return httplib::Server::HandlerResponse::Handled;
}

void configure(httplib::Server& server, Api& api) {
    server.new_task_queue = [] {
        // NOLINTNEXTLINE(cppcoreguidelines-owning-memory): the library takes it over
        return new ConnectionThreads(kMostLiveStreams + kMostOtherRequests);
    };
    // An idle connection would keep a thread.
    server.set_keep_alive_max_count(1)
        .set_keep_alive_timeout(2)
        .set_payload_max_length(kLargestBody)
        .set_tcp_nodelay(true);
    // Not the library's SO_REUSEPORT, with which a second server would share the port in silence.
    server.set_socket_options([](int socket) {
        const int on = 1;
        setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    });
    server.set_default_headers({{"Content-Security-Policy", kContentPolicy},
                                {"X-Content-Type-Options", "nosniff"},
                                {"Referrer-Policy", "no-referrer"},
                                {"Cache-Control", "no-store"},
                                {"Cross-Origin-Resource-Policy", "same-origin"}});
    server.set_pre_routing_handler(
        [&](const httplib::Request& request, httplib::Response& response) {
            return route_early(api, request, response);
        });
    server.Post(".*", [&](const httplib::Request& request, httplib::Response& response) {
        send(api.answer(request_of(request)), response);
    });
}

// Becomes an unprivileged user. The returned Home is the current folder, so the server needs no
// rights on the folders above the cluster's.
Home give_up_rights(const Home& home, const std::string& name) {
    if (geteuid() != 0) {
        if (!name.empty())
            fail(Code::denied, "only root can run the server as another user", "leave out --user");
        return home;
    }
    const auto user = find_user(name.empty() ? "nobody" : name);
    if (!user || user->uid == 0)
        fail(Code::bad_value,
             "there is no unprivileged user " + in_quotes(name.empty() ? "nobody" : name),
             "name one with --user");
    if (chdir(home.root().c_str()) != 0) fail_errno("change to", home.root());
    become(*user);
    return Home(".");
}

void announce(const std::string& host, int port, const std::string& token) {
    const bool is_everywhere = host == "0.0.0.0" || host == "::";
    const std::string shown = contains(host, ":") ? "[" + host + "]" : host;
    // What follows the # stays in the browser, and so out of every log.
    const std::string link = formatted("http://{}:{}/{}\n", is_everywhere ? host_name() : shown,
                                       port, token.empty() ? "" : "#token=" + token);
    if (!write_all(STDOUT_FILENO, link)) fail_errno("write to standard output");

    if (!token.empty() && isatty(STDERR_FILENO) == 1) {
        const std::string_view note =
            "berth: that link signs you in for 12 hours; Ctrl-C stops the server";
        write_all(STDERR_FILENO,
                  Palette::for_stream(STDERR_FILENO).paint(Colour::dim, note) + "\n");
    }
    if (!host.starts_with("127.") && host != "::1" && host != "localhost")
        write_all(
            STDERR_FILENO,
            "berth: this is plain HTTP, so tokens cross the network in the clear; put a proxy with "
            "TLS in front, or use an ssh tunnel\n");
}

}  // namespace

void serve_web(const WebSettings& settings) {
    const std::size_t colon = settings.listen.rfind(':');
    const std::string typed_host =
        colon == std::string::npos ? "" : settings.listen.substr(0, colon);
    const std::string host = typed_host.empty() ? "127.0.0.1" : std::string(trim(typed_host, "[]"));
    const auto wanted = to_number(settings.listen.substr(colon + 1));
    if (!wanted || *wanted > 65535)
        fail(Code::bad_value, in_quotes(settings.listen) + " is not an address",
             "write it like 127.0.0.1:7466");

    const Home home = Home::from_environment();
    if (settings.prints_link) local_cluster(home)->describe();

    // Each connection takes two descriptors, and the usual soft limit is 1,024.
    set_soft_limit(RLIMIT_NOFILE, kNoLimit);

    Api api;
    httplib::Server server;
    configure(server, api);
    const int port = *wanted == 0 ? server.bind_to_any_port(host) : static_cast<int>(*wanted);
    const bool is_bound = *wanted == 0 ? port >= 0 : server.bind_to_port(host, port);
    if (!is_bound)
        fail(Code::system, formatted("cannot listen on {}: {}", settings.listen, errno_text(errno)),
             "choose another with --listen; port 0 takes any free one");

    const std::string token = settings.prints_link
                                  ? local_cluster(home)
                                        ->tokens({.action = TokenRequest::Action::issue,
                                                  .label = "berth web",
                                                  .lifetime = kLinkLife,
                                                  .may_operate = settings.link_may_operate})
                                        .secret
                                  : "";
    api.use(give_up_rights(home, settings.user));

    announce(host, port, token);

    server.listen_after_bind();
}

}  // namespace berth::web
