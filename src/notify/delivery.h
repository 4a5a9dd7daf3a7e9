// The helper process that makes one try at delivering a notification.
//
// It becomes the job's owner, reads the end of the job's logs for the cause, and runs curl or
// sendmail. For root's own jobs, curl runs as nobody. The URL reaches curl on its standard input,
// since every user can see a process's arguments.
#pragma once

namespace berth::notify {

// Standard input is a socket, which brings a Delivery and takes a Reply: Done, or an Error.
void run_delivery_helper();

}  // namespace berth::notify
