// The field numbers of a user helper's task. field.h has the rules for changing them.
#pragma once

#include "protocol/codec/schema/field.h"
#include "protocol/messages/user_helper.h"

namespace berth::schema {

void fields(Is<SnapshotToKeep> auto& m, auto f) { f(field<1>(m.store), field<2>(m.job)); }
void fields(Is<UserHelperTask> auto& m, auto f) {
    f(field<1>(m.user), field<2>(m.log), field<3>(m.offset), field<4>(m.check),
      field<45>(m.prepare), field<48>(m.snapshot), field<46>(m.options), field<47>(m.stays));
}

}  // namespace berth::schema
