// berth web.
#include <array>
#include <cerrno>

#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/process.h"

namespace berth::cli {
namespace {

constexpr std::array kWebOptions{
    Option{"listen", 0, "HOST:PORT", "where (default: 127.0.0.1:7466); port 0 for any free one"},
    Option{"user", 0, "NAME", "for root: whom to run as (default: nobody)"},
    Option{"no-link", 0, "", "take no token and print no link, as for a service"},
    recent(
        {"operate", 0, "", "for operators: the link may drain, resume, approve and requeue too"}),
    kHelp};

// As berth-web takes it.
std::string kind_of_link(const Settings& settings) {
    if (!settings.has("no-link")) return settings.has("operate") ? "operate" : "link";
    if (settings.has("operate")) {
        fail(Code::usage, "--operate is for the link's token, and --no-link takes none",
             "leave one out; an operator can also sign in with: berth token --operate");
    }
    return {};
}

// The server needs libraries that the other commands do without.
int web_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    const Settings& settings = line.settings;
    const std::string server = Installation().web_server();
    if (!exists(server)) {
        fail(Code::unsupported, "this build of berth has no web server",
             "run 'make' in berth's source folder; 'make demo' leaves it out");
    }
    errno = execute(server,
                    {server, settings.text("listen").value_or("127.0.0.1:7466"),
                     settings.text("user").value_or(""), kind_of_link(settings)},
                    own_environment());
    fail_errno("run", server);
}

}  // namespace

const Command kWebCommand{
    "web",
    {.command = "berth web",
     .summary = "Serve the dashboard, the JSON API and Prometheus metrics.\nPrints a link that "
                "signs you in.",
     .options = kWebOptions,
     .examples = "berth web\nberth web --listen 127.0.0.1:8080"},
    web_command};

}  // namespace berth::cli
