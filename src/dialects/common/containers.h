// Container images: their names, the options that go with them, and the code that fetches them.
#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace berth {

// A path becomes absolute, also after docker-archive: or oci-archive:. A URL stays as it is.
std::string container_image(std::string_view text, const std::string& folder);
// The same from Pyxis's spelling: "./a.sqsh", "ubuntu:22.04" or "me@nvcr.io#nvidia/pytorch:24.01".
std::string pyxis_image(std::string_view text, const std::string& folder);
// Pyxis's mounts, as a value for APPTAINER_BIND.
std::string apptainer_binds(const Strings& mounts);

// The file that the image is, or the archive that it comes from. Empty for a URL.
std::string image_source_file(std::string_view image);
// Whether Apptainer must fetch or convert the image before it can run it.
bool needs_fetching(std::string_view image);
// The command that fetches images, to go with a site's container_command. Empty if that is not
// Apptainer's `exec`, in which case it is given each image's name as it is.
Strings pull_command(const Strings& container_command);

struct ImageFetch {
    std::string image;
    Strings pull;
    std::string earlier_file;  // what an earlier fetch gave. It is used if this host can use it
    bool again = false;        // replace what the cache has
};

// The fetch exits with this if the host lacks Apptainer, the archive or a usable cache.
constexpr int kCannotFetchHere = 3;

// Lines of sh that define the function fetch_image. It is sh so that it also runs where berth is
// not installed.
std::string_view fetch_image_function();
// A call of that function, which prints the path of the image's file in the user's cache.
std::string fetch_image_call(const ImageFetch& fetch);

// Where a job is in a container, these tell `berth ssh` how to enter it: the command, as words of
// sh, and the image's file. The script in client/ssh/server.cpp reads them.
constexpr const char* kContainerCommandVariable = "BERTH_JOB_CONTAINER_COMMAND";
constexpr const char* kContainerFileVariable = "BERTH_JOB_CONTAINER_FILE";
// Runs an image's bash, or else its sh, with the words that are added.
Strings shell_in_image();

}  // namespace berth
