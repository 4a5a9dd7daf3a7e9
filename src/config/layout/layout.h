// Where things are: a cluster's state folder, and berth's own programs.
#pragma once

#include <string>
#include <string_view>

namespace berth {

// One cluster's state, sockets and logs. docs/state.md describes the contents.
class Home {
public:
    explicit Home(std::string root) : root_(std::move(root)) {}
    // $BERTH_HOME; or else the machine's own, if it has one or this is root; or else a folder of
    // this user's for this host.
    static Home from_environment();

    static Home of_this_machine() { return Home("/var/lib/berth"); }

    const std::string& root() const { return root_; }
    std::string site_file() const { return root_ + "/site.toml"; }
    std::string emulation_mark() const { return root_ + "/emulate"; }
    std::string site_source() const { return root_ + "/site-source"; }
    // Exists if the cluster spans hosts.
    std::string network_file() const { return root_ + "/network"; }
    std::string tls_folder() const { return root_ + "/tls"; }
    // The addresses of removed hosts, a line each, for the tunnel servers.
    std::string barred_file() const { return root_ + "/barred"; }
    std::string database() const { return state_folder() + "/berth.db"; }
    std::string snapshot() const { return state_folder() + "/snapshot.db"; }
    std::string scheduled_snapshot() const { return state_folder() + "/scheduled-snapshot.db"; }
    std::string audit_log() const { return log_folder() + "/audit.log"; }
    std::string state_folder() const { return root_ + "/state"; }
    std::string output_folder() const { return root_ + "/output"; }
    std::string run_folder() const { return root_ + "/run"; }
    std::string log_folder() const { return root_ + "/log"; }
    std::string spools() const { return root_ + "/spool"; }
    // Outside the state folder, so that it shows when that folder has lost commits.
    std::string commit_mark() const { return root_ + "/last-commit"; }
    // Hard links to the files in run/ and spool/, from which those are put back if removed.
    std::string run_links() const { return root_ + "/links/run"; }
    std::string spool_links(const std::string& node) const {
        return root_ + "/links/spool/" + node;
    }

    // The commands that the site defines.
    std::string commands_folder() const { return root_ + "/commands"; }
    // Stands in for the disks of an emulated site.
    std::string storage_folder() const { return root_ + "/storage"; }
    // Stands in for the load on an emulated site's GPUs.
    std::string load_folder() const { return root_ + "/load"; }
    // What LSF_ENVDIR names.
    std::string lsf_folder() const { return root_ + "/lsf"; }

    std::string spool(const std::string& node) const { return spools() + "/" + node; }
    std::string running_setup() const { return run_folder() + "/setup"; }
    std::string command_socket() const { return run_folder() + "/controller.sock"; }
    std::string agent_socket() const { return run_folder() + "/agents.sock"; }
    // `daemon` is "controller" or "node-NAME".
    std::string pid_file(const std::string& daemon) const {
        return run_folder() + "/" + daemon + ".pid";
    }
    std::string log_file(const std::string& daemon) const {
        return log_folder() + "/" + daemon + ".log";
    }

private:
    std::string root_;
};

// This user's own folders, which are the same on every host that shares their home.
std::string own_home_folder();
std::string own_settings_folder();
std::string own_state_folder();

constexpr std::string_view kUsualPath = "/usr/local/bin:/usr/bin:/bin";

// The files that ship with berth, found from the running program's own path.
class Installation {
public:
    Installation();

    std::string program() const { return prefix_ + "/bin/berth"; }
    std::string web_server() const { return prefix_ + "/libexec/berth/berth-web"; }
    std::string daemon() const { return prefix_ + "/bin/berthd"; }
    std::string supervisor() const { return prefix_ + "/libexec/berth/berth-supervisor"; }
    std::string pmix_server() const { return prefix_ + "/libexec/berth/berth-pmix"; }
    std::string drop_ins() const { return prefix_ + "/libexec/berth/drop-ins"; }
    std::string sites() const { return prefix_ + "/share/berth/sites"; }
    std::string module_script() const { return prefix_ + "/share/berth/module.sh"; }
    // The `module` command of an emulated node, and the folder of that node's other stand-ins.
    std::string emulated_modules() const { return prefix_ + "/share/berth/emulated-modules.sh"; }
    std::string emulated_tools() const { return prefix_ + "/libexec/berth/emulated"; }
    // A value for PATH: the drop-ins and the site's commands first, and only there.
    std::string path_with_drop_ins(std::string_view path, const Home& home) const;

private:
    std::string prefix_;
};

std::string_view version();

}  // namespace berth
