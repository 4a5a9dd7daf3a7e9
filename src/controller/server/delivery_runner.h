// Starts the helper process that delivers one notification, and waits for it without blocking.
// notify/delivery.h is the helper's side.
#pragma once

#include "config/layout/layout.h"
#include "controller/server/controller_host.h"
#include "protocol/loop/loop.h"

namespace berth::controller {

void start_delivery(const Home& home, Loop& loop, const Delivery& delivery, OnDelivery on_result);

}  // namespace berth::controller
