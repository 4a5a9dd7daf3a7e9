// sbatch, qsub and bsub, as a program of their own. Workflow tools run them thousands of times, and
// most of their time goes on loading, so they do without the other commands' code.
#include "apps/berth/drop_in/table.h"
#include "apps/berth/program.h"
#include "base/error.h"

namespace berth::cli {
namespace {

int submit(std::string_view name, const Strings& arguments) {
    if (name == "sbatch") return sbatch(arguments);
    if (name == "qsub") return qsub(arguments);
    if (name == "bsub") return bsub(arguments);
    fail(Code::usage, "this program works only under the names sbatch, qsub and bsub",
         "put those on your PATH with: eval \"$(berth env)\"");
}

}  // namespace
}  // namespace berth::cli

int main(int argc, char** argv) { return berth::cli::run_program(argc, argv, berth::cli::submit); }
