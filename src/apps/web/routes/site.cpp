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
    // An older controller names neither the token nor the cluster.
    const bool knows_token = !caller.tokens.empty();
    const Token token = knows_token ? caller.tokens.front() : Token{};

    json::Json me;
    me["user"] = caller.user;
    me["operator"] = caller.is_operator;
    me["site"] = knows_token ? caller.cluster : call.cluster->describe().name;
    me["may_submit"] = token.may_submit;
    me["may_operate"] = token.may_operate && caller.is_operator;
    me["token_id"] = json::or_null(token.id);
    me["expires"] = knows_token ? json::timestamp(token.expires) : json::Json();
    return {.body = json::dump(me)};
}

WebResponse sign_out(const Call& call) {
    return {.body = json::tokens(call.cluster->tokens({.action = TokenRequest::Action::sign_out}))};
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
            {"POST", "sign-out", sign_out},
            {"GET", "guide", show_guide},
            {"POST", "check", check_script}};
}

}  // namespace berth::web
