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
    Option{"no-link", 0, "", "take no token and print no link, as for a service"}, kHelp};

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
                     settings.text("user").value_or(""), settings.has("no-link") ? "" : "link"},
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
