#include "commands.hpp"
#include "flags.hpp"

#include <stipple/error.hpp>

#include <CLI/CLI.hpp>

namespace stipple::cli {
namespace {

/// The servers of --header-for, or else those of the command's sources.
std::vector<std::string> serversOf(const CLI::App& command) {
    std::vector<std::string> servers = command.get_option("--header-for")->results();
    if (!servers.empty())
        return servers;
    for (const CLI::Option* option : command.get_options())
        std::ranges::copy_if(option->results(), std::back_inserter(servers), isUrl);
    if (servers.empty())
        throw Error(ErrorKind::invalidArgument,
                    "--header: no source is a URL; name its server with --header-for");
    return servers;
}

} // namespace

void addAccessFlags(CLI::App& command, AccessOptions& access) {
    const auto repeatable = [](CLI::Option* option) {
        return option->allow_extra_args(false)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    };
    const auto addHeaders = [&](const std::vector<std::string>& lines) {
        for (const std::string& server : serversOf(command))
            for (const std::string& line : lines)
                access.headers.push_back({server, line});
    };
    for (CLI::Option* option :
         {repeatable(command.add_option_function<std::vector<std::string>>(
                         "--header", addHeaders, "Sent to the servers of the sources"))
              ->type_name("'NAME: VALUE'"),
          repeatable(command.add_option("--header-for", "Send the headers to this server instead"))
              ->type_name("URL"),
          repeatable(
              command.add_option("--allow-host", access.allowedHosts, "Let an index name this host too"))
              ->type_name("HOST"),
          command
              .add_option("--timeout", access.timeoutSeconds,
                          "Without a byte, before trying again; 30 by default")
              ->type_name("SECONDS"),
          command.add_option("--ca-file", access.caFile, "The certificate authorities to trust")
              ->type_name("PEM"),
          command.add_option("--cache", access.cacheFolder, "Keep what is downloaded here")
              ->type_name("FOLDER"),
          addSizeFlag(command, "--cache-size", access.cacheBytes, "The most that it holds; 4G by default")})
        option->group("Sources that are URLs");
}

} // namespace stipple::cli
