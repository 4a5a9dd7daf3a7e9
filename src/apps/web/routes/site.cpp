// The site's guide and its checks, and who the caller is.
#include <md4c-html.h>

#include "apps/web/routes/routes.h"
#include "client/views/guide.h"
#include "client/views/json.h"
#include "client/views/json/values.h"

namespace berth::web {
namespace {

std::string guide_json(const SiteView& site) {
    const std::string markdown = views::site_guide(site);
    std::string html;
    const auto append = [](const MD_CHAR* text, MD_SIZE size, void* out) {
        static_cast<std::string*>(out)->append(text, size);
    };
    md_html(markdown.data(), static_cast<MD_SIZE>(markdown.size()), append, &html,
            MD_FLAG_TABLES | MD_FLAG_NOHTML, 0);
    return json::dump({{"markdown", markdown}, {"html", html}});
}

WebResponse show_guide(const Call& call) { return {.body = guide_json(call.cluster->site())}; }

WebResponse identify_caller(const Call& call) {
    const TokenReply caller = call.cluster->tokens({});
    return {.body = json::dump({{"user", caller.user},
                                {"operator", caller.is_operator},
                                {"site", call.cluster->describe().name}})};
}

WebResponse check_script(const Call& call) {
    std::string findings =
        call.cluster->check({.script = call.request.body, .folder = call.request.text("folder")});
    const int status = json::findings_in(findings) ? 200 : 400;
    return {.status = status, .body = std::move(findings)};
}

}  // namespace

Endpoints site_endpoints() {
    return {{"GET", "me", identify_caller},
            {"GET", "guide", show_guide},
            {"POST", "check", check_script}};
}

}  // namespace berth::web
