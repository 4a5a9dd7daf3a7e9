#include "config/site/site_file.h"

#include <algorithm>
#include <array>

#include "base/encoding.h"
#include "base/error.h"
#include "base/format.h"
#include "base/host_list.h"
#include "base/suggest.h"
#include "config/site/includes.h"
#include "config/site/parts.h"
#include "config/site/values.h"

namespace berth {
namespace {

std::string parse_mpi_default(std::string_view text) {
    require_one_of(text, {"auto", "pmix", "pmi2", "none"}, "an MPI type");
    return text == "auto" ? "" : std::string(text);
}

class SiteReader {
public:
    explicit SiteReader(const std::string& host) : host_(host) {}

    Site read(const toml::table& root) {
        const Section top(
            root, "the site",
            items(
                "name cpu kill_grace accept_unknown_names requeue confine tmp operators "
                "operator_hosts networks contact_timeout lease detach_grace commands mail "
                "certificate_lifetime hooks nodes queues accounts lsf engine dialect ask summary "
                "notes rules storage environment shared build module_init container_command "
                "scheduling qos billing idle history event_history include mpi gpus hung licenses "
                "notify backups",
                " "));
        site_.name = top.read("name", parse_name).value_or("berth");
        site_.kill_grace = top.read("kill_grace", parse_duration);
        site_.accept_unknown_names = top.flag("accept_unknown_names");
        site_.requeue = top.flag("requeue");
        site_.history = top.read("history", at_least(Seconds{2}));
        site_.event_history =
            top.read("event_history", at_least(Seconds{2})).value_or(site_.event_history);

        read_node_rules(top);
        read_access(top);
        for (const auto* node : top.tables("commands"))
            read_command({*node, "[[commands]]", {"name", "run", "summary"}});
        if (const auto* node = top.get("engine"))
            read_engine({*node, "[engine]", {"kind", "timeout"}});
        if (const auto* node = top.get("lsf")) read_lsf({*node, "[lsf]", {"memory_per", "unit"}});

        if (const auto* node = top.get("mail"))
            read_mail({*node, "[mail]", {"sendmail", "domain"}});
        if (const auto* node = top.get("notify"))
            read_notify({*node, "[notify]", {"hosts", "long_wait"}});
        if (const auto* node = top.get("backups"))
            read_backups({*node, "[backups]", {"folder", "every", "keep", "timeout"}});

        site_.engine.knows_nodes = !top.tables("nodes").empty();
        site_.engine.knows_queues = !top.tables("queues").empty();
        read_guide(top);
        read_licenses(top, site_);
        read_nodes_and_queues(top, host_, site_);
        read_gpu_policy(top, site_);
        read_rules(top, site_);
        read_site_environment(top, site_);
        read_sharing(top, site_);
        return site_;
    }

private:
    void read_node_rules(const Section& top) {
        NodeRules& rules = site_.rules;
        rules.cpu_is_core = top.read("cpu", choice_of<bool>({"thread", "core"})).value_or(false);
        rules.confine = top.flag("confine", true);
        rules.tmp_folder = top.read("tmp", parse_path).value_or(rules.tmp_folder);
        rules.mpi_default = top.read("mpi", parse_mpi_default).value_or("");
        rules.contact_timeout =
            top.read("contact_timeout", at_least(Seconds{2})).value_or(rules.contact_timeout);
        rules.lease = top.read("lease", at_least(rules.contact_timeout)).value_or(Seconds{0});
        rules.detach_grace =
            top.read("detach_grace", at_least(Seconds{1})).value_or(rules.detach_grace);

        if (top.get("hooks") == nullptr) return;
        const Section section(*top.get("hooks"), "[hooks]",
                              {"prolog", "epilog", "health_check", "timeout", "health_interval",
                               "reboot", "reboot_timeout", "submit", "submit_timeout"});
        Hooks& hooks = rules.hooks;
        hooks.prolog = section.read("prolog", parse_path).value_or("");
        hooks.epilog = section.read("epilog", parse_path).value_or("");
        hooks.health_check = section.read("health_check", parse_path).value_or("");
        hooks.timeout = section.read("timeout", at_least(Seconds{1})).value_or(hooks.timeout);
        hooks.health_interval =
            section.read("health_interval", at_least(Seconds{1})).value_or(hooks.health_interval);
        hooks.reboot = section.read("reboot", parse_path).value_or("");
        hooks.reboot_timeout =
            section.read("reboot_timeout", at_least(Seconds{1})).value_or(hooks.reboot_timeout);
        hooks.submit = section.read("submit", parse_path).value_or("");
        hooks.submit_timeout =
            section.read("submit_timeout", at_least(Seconds{1})).value_or(hooks.submit_timeout);
    }

    void read_access(const Section& top) {
        site_.operators = top.list("operators").value_or(People{});
        site_.operator_hosts = top.read("operator_hosts", expand_hosts).value_or(Strings{});
        site_.certificate_lifetime = top.read("certificate_lifetime", at_least(Seconds{4}))
                                         .value_or(site_.certificate_lifetime);
        top.read("networks", [&](std::string_view text) {
            for (const auto& item : split(text, ","))
                site_.networks.push_back(Network::parse(trim(item)));
            return true;
        });
        read_accounts_and_qos(top, site_);
    }

    void read_command(const Section& section) {
        section.require("name", R"("gpush")");
        section.require("run", R"("berth shell --gpus 1")");
        SiteCommand command{section.read("name", parse_name).value_or(""),
                            section.read("run", parse_text).value_or(""),
                            section.read("summary", parse_text).value_or("")};
        if (section.get("run")->is_array() || trim(command.line, " \t\n").empty())
            section.refuse_key("run", "run is not a line of sh",
                               R"(write it like "berth shell --gpus 1")");
        if (!is_letter(command.name.front()))
            section.refuse_key("name", "a command's name must start with a letter", "rename it");
        if (std::ranges::find(site_.commands, command.name, &SiteCommand::name) !=
            site_.commands.end()) {
            section.refuse_key(
                "name", formatted("the command {} is declared twice", in_quotes(command.name)),
                "rename one of them");
        }
        site_.commands.push_back(std::move(command));
    }

    void read_engine(const Section& engine) {
        site_.engine.kind =
            engine.read("kind", choice_of<Dialect>({"berth", "slurm", "pbs", "lsf"}))
                .value_or(Dialect::berth);
        site_.engine.timeout =
            engine.read("timeout", at_least(Seconds{1})).value_or(site_.engine.timeout);
    }

    void read_mail(const Section& mail) {
        site_.sendmail = mail.read("sendmail", parse_path).value_or("");
        site_.mail_domain = mail.read("domain", parse_name).value_or("");
    }

    void read_notify(const Section& notify) {
        NotifyRules& rules = site_.notify;
        rules.long_wait = notify.read("long_wait", at_least(Seconds{0})).value_or(rules.long_wait);
        notify.read("hosts", [&](std::string_view text) {
            for (const auto& item : items(text)) rules.hosts.push_back(parse_host_pattern(item));
            return true;
        });
    }

    void read_backups(const Section& section) {
        BackupSchedule& backups = site_.backups;
        section.require("folder", R"("/srv/backups/berth")");
        backups.folder = section.read("folder", parse_path).value_or("");
        backups.every = section.read("every", at_least(Seconds{1})).value_or(backups.every);
        backups.keep = section.read("keep", parse_positive).value_or(backups.keep);
        backups.timeout = section.read("timeout", at_least(Seconds{1})).value_or(backups.timeout);
    }

    void read_lsf(const Section& lsf) {
        site_.lsf.memory_per_slot =
            lsf.read("memory_per", choice_of<bool>({"host", "slot"})).value_or(true);
        site_.lsf.unit = lsf.read("unit", parse_size_unit);
    }

    void read_guide(const Section& top) {
        const auto dialect = top.read("dialect", choice_of<int>({"slurm", "pbs", "lsf"}));
        site_.guide = {top.read("summary", parse_text).value_or(""),
                       top.read("notes", parse_text).value_or(""),
                       top.read("ask", parse_text).value_or(""),
                       std::array{Dialect::slurm, Dialect::pbs, Dialect::lsf}.at(
                           static_cast<std::size_t>(dialect.value_or(0)))};
        if (!dialect && site_.engine.is_foreign()) site_.guide.dialect = site_.engine.kind;
    }

    const std::string& host_;
    Site site_;
};

}  // namespace

Site parse_site(std::string_view bytes, std::string_view file, const std::string& host) {
    const std::string text = decode_text(bytes, file);
    try {
        const toml::table root = parse_toml(text);
        if (root.contains("include") && !has_includes_in_place(text)) {
            fail(Code::bad_site, "the files that the site includes have not been read",
                 "use a newer berth command");
        }
        return SiteReader(host).read(root);
    } catch (const Failure& failure) {
        locate_among_includes(failure.error(), file, text);
        throw;
    }
}

Site detected_site(const std::string& host) {
    Site site = parse_site("accept_unknown_names = true", "", host);
    site.is_detected = true;
    return site;
}

}  // namespace berth
