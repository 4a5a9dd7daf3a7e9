#include "steps/pmix/registration.h"

#include <pmix.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>

#include "base/format.h"
#include "os/environment.h"
#include "os/files.h"

namespace berth::steps {
namespace {

void require_pmix(pmix_status_t status, std::string_view action) {
    if (status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED) return;
    fail(Code::system, formatted("PMIx cannot {}: {}", action, PMIx_Error_string(status)),
         "start the program with mpirun instead");
}

class InfoList {
public:
    void add(const char* key, const void* value, pmix_data_type_t type) {
        require_pmix(PMIx_Info_list_add(list_.get(), key, value, type), "describe the step");
    }
    void add(const char* key, const std::string& text) { add(key, text.c_str(), PMIX_STRING); }
    void add(const char* key, std::size_t number, pmix_data_type_t type = PMIX_UINT32) {
        const auto wide = static_cast<std::uint32_t>(number);
        const auto narrow = static_cast<std::uint16_t>(number);
        if (type == PMIX_UINT16) {
            add(key, &narrow, type);
        } else {
            add(key, &wide, type);
        }
    }
    // Never freed: the library may read it for as long as it runs.
    pmix_data_array_t as_array() const {
        pmix_data_array_t array{};
        require_pmix(PMIx_Info_list_convert(list_.get(), &array), "describe the step");
        return array;
    }

private:
    std::unique_ptr<void, decltype(&PMIx_Info_list_release)> list_{PMIx_Info_list_start(),
                                                                   PMIx_Info_list_release};
};

std::string rank_list(const std::vector<int>& ranks) {
    Strings numbers;
    for (const int rank : ranks) numbers.push_back(std::to_string(rank));
    return join(numbers, ",");
}

// Nodes that share a file system for temporary files also share the job's folder there.
std::string own_folder() {
    return formatted("{}/pmix.{}.{}", own_variable(kTmpFolderVariable),
                     own_variable("BERTH_NODE_RANK"), getpid());
}

void add_map(InfoList& info, const char* key, pmix_status_t (*generate)(const char*, char**),
             const std::string& text) {
    char* made = nullptr;
    require_pmix(generate(text.c_str(), &made), "map the step");
    const std::unique_ptr<char, decltype(&std::free)> owner(made, std::free);
    info.add(key, made, PMIX_REGEX);
}

void add_processes(InfoList& info, const MpiLayout& layout, std::size_t node) {
    std::size_t local = 0;
    for (const int number : layout.nodes[node].ranks) {
        const auto rank = static_cast<std::size_t>(number);
        InfoList process;
        for (const char* key : {PMIX_RANK, PMIX_GLOBAL_RANK, PMIX_APP_RANK})
            process.add(key, rank, PMIX_PROC_RANK);
        for (const char* key : {PMIX_LOCAL_RANK, PMIX_NODE_RANK})
            process.add(key, local, PMIX_UINT16);
        process.add(PMIX_APPNUM, 0);
        process.add(PMIX_NODEID, node);
        process.add(PMIX_HOSTNAME, layout.nodes[node].name);
        const pmix_data_array_t array = process.as_array();
        info.add(PMIX_PROC_DATA, &array, PMIX_DATA_ARRAY);
        ++local;
    }
}

pmix_data_array_t describe_step(const MpiLayout& layout) {
    const std::vector<int>& own = layout.nodes.at(layout.node).ranks;
    Strings names;
    Strings ranks;
    std::size_t size = 0;
    for (const MpiNode& node : layout.nodes) {
        names.push_back(node.name);
        ranks.push_back(rank_list(node.ranks));
        size += node.ranks.size();
    }
    InfoList info;

    info.add(PMIX_JOBID, layout.name);
    for (const char* key : {PMIX_JOB_SIZE, PMIX_UNIV_SIZE, PMIX_MAX_PROCS, PMIX_APP_SIZE})
        info.add(key, size);
    for (const char* key : {PMIX_LOCAL_SIZE, PMIX_NODE_SIZE}) info.add(key, own.size());
    info.add(PMIX_JOB_NUM_APPS, 1);
    info.add(PMIX_NUM_NODES, layout.nodes.size());
    info.add(PMIX_NODEID, layout.node);
    info.add(PMIX_LOCAL_PEERS, rank_list(own));
    info.add(PMIX_LOCALLDR, static_cast<std::size_t>(own.front()), PMIX_PROC_RANK);
    info.add(PMIX_TMPDIR, own_folder());
    info.add(PMIX_NSDIR, own_folder());

    add_map(info, PMIX_NODE_MAP, PMIx_generate_regex, join(names, ","));
    add_map(info, PMIX_PROC_MAP, PMIx_generate_ppn, join(ranks, ";"));
    for (std::size_t node = 0; node < layout.nodes.size(); ++node)
        add_processes(info, layout, node);
    return info.as_array();
}

Environment variables_for(const pmix_proc_t& process) {
    char** made = nullptr;
    require_pmix(PMIx_server_setup_fork(&process, &made), "prepare a task");
    Environment variables;
    for (char* const* entry = made; entry != nullptr && *entry != nullptr; ++entry) {
        const auto [name, value, found] = cut(*entry, '=');
        variables[std::string(name)] = value;
    }
    return variables;
}

}  // namespace

pmix_proc_t process_of(const MpiLayout& layout, pmix_rank_t rank) {
    pmix_proc_t process{.rank = rank};
    layout.name.copy(process.nspace, PMIX_MAX_NSLEN);
    return process;
}

void start_library(const MpiLayout& layout, pmix_server_module_t& callbacks) {
    make_folders(own_folder());
    InfoList info;
    info.add(PMIX_SERVER_TMPDIR, own_folder());
    info.add(PMIX_SYSTEM_TMPDIR, own_folder());
    info.add(PMIX_HOSTNAME, layout.nodes.at(layout.node).name);
    const pmix_data_array_t array = info.as_array();
    require_pmix(PMIx_server_init(&callbacks, static_cast<pmix_info_t*>(array.array), array.size),
                 "start");
}

// Without a callback, each of these calls waits for its result.
MpiVariables register_step(const MpiLayout& layout) {
    const std::vector<int>& ranks = layout.nodes.at(layout.node).ranks;
    const pmix_data_array_t info = describe_step(layout);
    require_pmix(PMIx_server_register_nspace(
                     process_of(layout, 0).nspace, static_cast<int>(ranks.size()),
                     static_cast<pmix_info_t*>(info.array), info.size, nullptr, nullptr),
                 "register the step");

    MpiVariables variables;
    for (const int rank : ranks) {
        const pmix_proc_t process = process_of(layout, static_cast<pmix_rank_t>(rank));
        require_pmix(
            PMIx_server_register_client(&process, geteuid(), getegid(), nullptr, nullptr, nullptr),
            "register a task");
        variables.of_tasks.push_back({.rank = rank, .variables = variables_for(process)});
    }
    return variables;
}

}  // namespace berth::steps
