// A thin owner of one SQLite connection. Every error becomes a Failure.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

struct sqlite3;
struct sqlite3_backup;
struct sqlite3_stmt;

namespace berth {

// The fix for a database at `path` that is damaged or missing.
std::string how_to_restore(const std::string& path);

class DatabaseCopy;

class Database {
public:
    // Strings are bound as blobs, so that they need not be UTF-8.
    using Value = std::variant<std::nullptr_t, std::int64_t, double, std::string_view>;

    class Row {
    public:
        explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
        std::int64_t number(int column) const;
        double real(int column) const;
        std::string_view bytes(int column) const;  // valid until the next row

    private:
        sqlite3_stmt* statement_;
    };
    using Visit = std::function<void(const Row&)>;

    explicit Database(std::string path);
    Database(const Database&) = delete;
    Database& operator=(const Database&) = delete;
    ~Database();

    const std::string& path() const { return path_; }
    // When the connection closes, it is not to move the WAL's pages into the database.
    void leave_files_alone();
    // Closes the connection, and opens whatever is at the path now.
    void reopen();
    bool in_transaction() const;
    // Any number of statements, without parameters.
    void script(const std::string& sql);
    // One statement, which is prepared once and kept.
    void run(std::string_view sql, const std::vector<Value>& parameters = {},
             const Visit& visit = {});
    // The first column of the last row.
    std::optional<std::int64_t> number(std::string_view sql,
                                       const std::vector<Value>& parameters = {});
    // Lets statements call `function` on a blob. An empty result is NULL.
    using BlobFunction = std::optional<std::int64_t> (*)(std::string_view bytes);
    void define(const char* name, BlobFunction function);
    // Ends any earlier copy to the same path. Closing the connection ends all copies.
    std::shared_ptr<DatabaseCopy> begin_copy(const std::string& path);

private:
    friend class DatabaseCopy;

    struct Close {
        void operator()(sqlite3* connection) const;
        void operator()(sqlite3_stmt* statement) const;
    };

    void check(int status) const;
    void end_copies();
    sqlite3_stmt* prepared(std::string_view sql);

    std::string path_;
    std::unique_ptr<sqlite3, Close> connection_;
    std::map<std::string, std::unique_ptr<sqlite3_stmt, Close>, std::less<>> statements_;
    std::map<std::string, std::weak_ptr<DatabaseCopy>> copies_;  // by path
};

// A copy that is made a piece at a time while the original is in use. It is not synced.
class DatabaseCopy {
public:
    DatabaseCopy(const Database& original, const std::string& path);

    // Returns whether there is more to copy. The original must have no transaction open.
    bool go_on();
    void end() { backup_.reset(); }

private:
    Database target_;
    std::unique_ptr<sqlite3_backup, int (*)(sqlite3_backup*)> backup_;
};

}  // namespace berth
