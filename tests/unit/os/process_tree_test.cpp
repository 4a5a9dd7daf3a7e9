#include "os/process_tree.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/format.h"
#include "os/fd.h"
#include "os/files.h"
#include "os/process.h"

namespace berth {
namespace {

// A chain of two processes, the second started by a thread, beside so many idle threads.
pid_t start_family(int idle_threads, const Pipe& ready) {
    return fork_to_run("family", {ready.write.get()}, [&] {
        for (int i = 0; i < idle_threads; ++i) std::thread(pause).detach();
        std::thread([&] {
            spawn({"sh", "-c", "echo; exec sleep 600"}, {.descriptors = {{1, ready.write.get()}}});
            pause();
        }).join();
        return 0;
    });
}

TEST(ProcessTree, HoldsWhatAnyThreadStartedAndNoStranger) {
    for (const int threads : {0, 300}) {
        const Pipe ready = make_pipe();
        const pid_t root = start_family(threads, ready);
        read_some(ready.read.get());
        const auto found = descendants_of(root);
        for (const ProcessInfo& process : found) kill(process.pid, SIGKILL);
        kill(root, SIGKILL);
        wait_for(root);
        ASSERT_EQ(found.size(), 1);
        EXPECT_EQ(found[0].parent, root);
    }
}

TEST(ProcessTree, IsWholeOnceFrozenEvenInTheMiddleOfAFork) {
    for (int trial = 0; trial < 20; ++trial) {
        const Pipe ready = make_pipe();
        const pid_t root = fork_to_run("family", {ready.write.get()}, [&] {
            if (fork() != 0) return pause();
            // So much to copy that it is nearly always inside fork.
            const std::string ballast(std::size_t{20} << 20U, 'x');
            write_all(ready.write.get(), ballast.substr(0, 1));
            for (int i = 0; i < 200 && fork() != 0; ++i) continue;
            return pause();
        });
        read_some(ready.read.get());
        const auto frozen = freeze_descendants_of(root);
        const std::string stat = formatted("/proc/{}/stat", frozen.at(0).pid);
        while (!contains(read_file(stat), ") T ")) std::this_thread::yield();
        const auto all = descendants_of(root);
        for (const ProcessInfo& process : all) kill(process.pid, SIGKILL);
        kill(root, SIGKILL);
        wait_for(root);
        ASSERT_EQ(frozen.size(), all.size());
    }
}

}  // namespace
}  // namespace berth
