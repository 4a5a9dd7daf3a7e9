#include "controller/store/database.h"

#include <sqlite3.h>

#include <cerrno>

#include "base/error.h"
#include "base/format.h"
#include "base/interface.h"
#include "base/paths.h"
#include "base/text.h"

namespace berth {

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close(connection); }
void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

std::int64_t Database::Row::number(int column) const {
    return sqlite3_column_int64(statement_, column);
}

double Database::Row::real(int column) const { return sqlite3_column_double(statement_, column); }

std::string_view Database::Row::bytes(int column) const {
    const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

std::string how_to_restore(const std::string& path) {
    return formatted(
        "put a backup in its place with 'berth restore FOLDER', or keep what can still be read "
        "with: berth restore {}",
        shell_quoted(parent_of(path)));
}

Database::Database(std::string path) : path_(std::move(path)) { reopen(); }

void Database::leave_files_alone() {
    sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
}

Database::~Database() { end_copies(); }

void Database::reopen() {
    end_copies();
    statements_.clear();
    connection_.reset();

    sqlite3* connection = nullptr;
    const int status =
        sqlite3_open_v2(path_.c_str(), &connection,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
    connection_.reset(connection);
    check(status);
}

bool Database::in_transaction() const { return sqlite3_get_autocommit(connection_.get()) == 0; }

void Database::script(const std::string& sql) {
    check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::run(std::string_view sql, const std::vector<Value>& parameters, const Visit& visit) {
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> in_use(prepared(sql),
                                                                         sqlite3_reset);
    sqlite3_stmt* statement = in_use.get();

    int index = 0;
    const Overloaded bind{
        [&](std::nullptr_t) { return sqlite3_bind_null(statement, ++index); },
        [&](std::int64_t number) { return sqlite3_bind_int64(statement, ++index, number); },
        [&](double number) { return sqlite3_bind_double(statement, ++index, number); },
        [&](std::string_view bytes) {
            return sqlite3_bind_blob64(statement, ++index, bytes.empty() ? "" : bytes.data(),
                                       bytes.size(), SQLITE_STATIC);
        },
    };
    for (const Value& parameter : parameters) check(std::visit(bind, parameter));

    int status = sqlite3_step(statement);
    for (; status == SQLITE_ROW; status = sqlite3_step(statement)) {
        if (visit) visit(Row(statement));
    }
    if (status != SQLITE_DONE) check(status);
}

std::optional<std::int64_t> Database::number(std::string_view sql,
                                             const std::vector<Value>& parameters) {
    std::optional<std::int64_t> result;
    run(sql, parameters, [&](const Row& row) { result = row.number(0); });
    return result;
}

void Database::define(const char* name, BlobFunction function) {
    const auto call = [](sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
        const auto* data = static_cast<const char*>(sqlite3_value_blob(*arguments));
        const auto size = static_cast<std::size_t>(sqlite3_value_bytes(*arguments));
        // No exception may pass through SQLite.
        try {
            const auto result =
                reinterpret_cast<BlobFunction>(sqlite3_user_data(context))({data, size});
            if (result) sqlite3_result_int64(context, *result);
        } catch (const std::exception&) {
            sqlite3_result_error_code(context, SQLITE_CORRUPT);
        }
    };
    check(sqlite3_create_function(connection_.get(), name, 1, SQLITE_UTF8,
                                  reinterpret_cast<void*>(function), call, nullptr, nullptr));
}

std::shared_ptr<DatabaseCopy> Database::begin_copy(const std::string& path) {
    if (const auto earlier = copies_[path].lock()) earlier->end();
    auto copy = std::make_shared<DatabaseCopy>(*this, path);
    copies_[path] = copy;
    return copy;
}

void Database::end_copies() {
    for (const auto& [path, weak] : copies_) {
        if (const auto copy = weak.lock()) copy->end();
    }
}

sqlite3_stmt* Database::prepared(std::string_view sql) {
    auto found = statements_.find(sql);
    if (found == statements_.end()) {
        sqlite3_stmt* statement = nullptr;
        check(sqlite3_prepare_v3(connection_.get(), sql.data(), static_cast<int>(sql.size()),
                                 SQLITE_PREPARE_PERSISTENT, &statement, nullptr));
        found = statements_.emplace(sql, statement).first;
    }
    return found->second.get();
}

void Database::check(int status) const {
    if (status == SQLITE_OK) return;
    const std::string reason = sqlite3_errmsg(connection_.get());
    if (status == SQLITE_FULL || status == SQLITE_IOERR) {
        // A quota or a file size limit shows only as an I/O error.
        fail(Code::disk_full,
             formatted("cannot write '{}': {}", path_,
                       status == SQLITE_FULL ? "the disk is full"
                                             : "the disk is full, over its quota or failing"),
             "free some space on that disk, then try again");
    }
    if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB) {
        fail(Code::bad_state, formatted("'{}' is damaged: {}", path_, reason),
             how_to_restore(path_));
    }
    fail(Code::system, formatted("cannot use '{}': {}", path_, reason));
}

DatabaseCopy::DatabaseCopy(const Database& original, const std::string& path)
    : target_(path), backup_(nullptr, sqlite3_backup_finish) {
    target_.script(
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
    backup_.reset(
        sqlite3_backup_init(target_.connection_.get(), "main", original.connection_.get(), "main"));
    if (!backup_) target_.check(SQLITE_ERROR);
}

bool DatabaseCopy::go_on() {
    constexpr int kPagesAtOnce = 256;
    if (!backup_)
        fail(Code::conflict, "another backup or a repair of the state cut this one short",
             "try again");
    const int status = sqlite3_backup_step(backup_.get(), kPagesAtOnce);
    if (status == SQLITE_OK) return true;
    end();
    if (status != SQLITE_DONE) target_.check(status);
    return false;
}

}  // namespace berth
