#include "commands.hpp"

#include <stipple/text.hpp>

#include <CLI/CLI.hpp>

namespace stipple::cli {
namespace {

int refuseUsage(const CLI::App& app, const std::string& message, Console& console) {
    const std::string command =
        app.get_subcommands().empty() ? "" : app.get_subcommands()[0]->get_name() + " ";
    console.aside("stipple: " + printable(message));
    console.aside("See `stipple " + command + "--help`.");
    return kWrongUsage;
}

int runCommand(int argc, char** argv, Console& console) {
    CLI::App app("Cooks, streams and draws Gaussian splats.", "stipple");
    app.set_version_flag("--version", "stipple " STIPPLE_VERSION);
    app.require_subcommand(0, 1);
    // On Windows too, a path may begin with a slash.
    app.allow_windows_style_options(false);
    app.get_formatter()->column_width(34);

    addInfoCommand(app, console);
    addConvertCommands(app, console);
    addExportCommand(app, console);
    addLinkCommand(app, console);
    addDrawCommands(app, console);
    addExamples(app);

    std::vector<CLI::App*> commands = app.get_subcommands({});
    for (CLI::App* command : commands)
        addAccessFlags(*command, console.access);
    commands.push_back(&app);
    for (CLI::App* command : commands) {
        command->add_option("--threads", console.threads, "The most threads to use; one per core by default")
            ->type_name("N");
        command->add_flag("-q,--quiet", console.quiet, "Print only results and errors");
    }

    try {
        app.parse(argc, argv);
    } catch (const CLI::Success& request) {
        return app.exit(request);
    } catch (const CLI::ExtrasError&) {
        // What follows a mistyped flag may be its value, which may be a secret.
        const std::string first = app.remaining(true).front();
        return refuseUsage(app,
                           "this argument was not expected: " +
                               (first.starts_with('-') ? first.substr(0, first.find('=')) : first),
                           console);
    } catch (const CLI::ParseError& error) {
        return refuseUsage(app, error.what(), console);
    }
    if (app.get_subcommands().empty()) {
        console.aside("stipple: no command was given\n\n" + app.help());
        return kWrongUsage;
    }
    return 0;
}

} // namespace
} // namespace stipple::cli

int main(int argc, char** argv) {
    stipple::cli::Console console;
    return console.run([&] { return stipple::cli::runCommand(argc, argv, console); });
}
