#include "commands.hpp"
#include "flags.hpp"

#include <stipple/error.hpp>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

namespace stipple::cli {
namespace {

constexpr const char* kGroup = "Access to sources";

using Texts = std::vector<std::string>;

/// Returns the one server of the command's sources. A header that is meant for one server must not reach
/// another.
std::string serverOfSources(const CLI::App& command) {
    std::set<std::string> origins;
    for (const CLI::Option* option : command.get_options())
        for (const std::string& value : option->results())
            if (isUrl(value) && option->get_group() != kGroup)
                origins.insert(originOf(value));
    if (origins.size() != 1)
        throw Error(ErrorKind::invalidArgument,
                    origins.empty() ? "--header: no source is a URL; name its server with --header-for"
                                    : fmt::format("--header: the sources are on several servers ({}); name "
                                                  "the one that it is for with --header-for",
                                                  fmt::join(origins, ", ")));
    return *origins.begin();
}

/// A group holds adjacent flags. Each of its headers is sent to each of its servers.
struct HeaderGroup {
    Texts servers;
    Texts lines;
};

/// A group ends where the flag that began it comes again, after the other one.
std::vector<HeaderGroup> headerGroupsOf(const CLI::App& command) {
    const CLI::Option* const header = command.get_option("--header");
    const CLI::Option* const server = command.get_option("--header-for");
    if (server->count() <= 1)
        return {{server->empty() ? Texts{serverOfSources(command)} : server->results(), header->results()}};
    std::vector<HeaderGroup> groups(1);
    std::map<const CLI::Option*, std::size_t> seen;
    const CLI::Option* first = nullptr;
    for (const CLI::Option* option : command.parse_order()) {
        if (option != header && option != server)
            continue;
        first = first ? first : option;
        if (option == first && !groups.back().servers.empty() && !groups.back().lines.empty())
            groups.emplace_back();
        (option == header ? groups.back().lines : groups.back().servers)
            .push_back(option->results().at(seen[option]++));
    }
    if (groups.back().servers.empty() || groups.back().lines.empty())
        throw Error(
            ErrorKind::invalidArgument,
            "--header: it is unclear which server each is for; follow each --header-for with its headers");
    return groups;
}

void addHeaders(const CLI::App& command, AccessOptions& access) {
    for (const auto& [servers, lines] : headerGroupsOf(command)) {
        for (const std::string& line : lines) {
            // The words of an unquoted header value would be taken for sources, and named in messages.
            if (line.ends_with(':'))
                throw Error(ErrorKind::invalidArgument,
                            fmt::format("--header: {} has no value; put the whole header in quotes",
                                        line.substr(0, line.find(':'))));
            for (const std::string& server : servers)
                access.headers.push_back({server, line});
        }
    }
}

} // namespace

void addAccessFlags(CLI::App& command, AccessOptions& access) {
    const auto repeatable = [](CLI::Option* option) {
        return option->allow_extra_args(false)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    };
    for (CLI::Option* option :
         {repeatable(command.add_option_function<Texts>(
                         "--header", [&](const Texts&) { addHeaders(command, access); },
                         "Sent to the server of the sources"))
              ->type_name("'NAME: VALUE'"),
          repeatable(command.add_option("--header-for", "The server that the headers after it are for"))
              ->type_name("URL"),
          repeatable(
              command.add_option("--allow-host", access.allowedHosts, "Let an asset name files on this host"))
              ->type_name("HOST"),
          repeatable(command.add_option("--allow-folder", access.allowedFolders,
                                        "Let an asset name files in this folder, besides its own"))
              ->type_name("FOLDER"),
          command
              .add_option("--timeout", access.timeoutSeconds,
                          "Without a byte, before trying again; 30 by default")
              ->type_name("SECONDS"),
          command
              .add_option("--retry-for", access.retrySeconds,
                          "How long to outlast a server's faults; 30 by default")
              ->type_name("SECONDS"),
          command.add_option("--ca-file", access.caFile, "The certificate authorities to trust")
              ->type_name("PEM"),
          command
              .add_option("--cache", access.cacheFolder, "Keep what is downloaded, and built levels, here")
              ->type_name("FOLDER"),
          addSizeFlag(command, "--cache-size", access.cacheBytes, "The most that it holds; 4G by default")})
        option->group(kGroup);
}

} // namespace stipple::cli
