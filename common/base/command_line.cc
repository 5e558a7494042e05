#include "common/base/command_line.h"

#include <CLI/CLI.hpp>
#include <cstdio>
#include <exception>

#include "absl/strings/strip.h"
#include "common/base/byte_size.h"
#include "common/base/text.h"

namespace tessera {

Command::Option Command::Option::Required() const { return Option(option_->required()); }

Command::Option Command::Option::OneOf(const std::vector<std::string>& choices) const {
  return Option(option_->transform(CLI::IsMember(choices, CLI::ignore_case)));
}

Command::Option Command::Option::Range(double lowest, double highest) const {
  return Option(option_->check([lowest, highest](const std::string& text) {
    double value = 0;
    if (CLI::detail::lexical_cast(text, value) && value >= lowest && value <= highest)
      return std::string();
    std::ostringstream message;
    message << std::setprecision(12) << "'" << text << "' is not a number from " << lowest << " to "
            << highest;
    return message.str();
  }));
}

bool Command::Option::given() const { return option_->count() > 0; }

bool Command::Option::is_flag() const { return option_->get_expected_max() == 0; }

Status Command::Option::Supply(const std::string& text) const {
  const auto take = [this](const CLI::results_t& arguments) {
    option_->clear();
    option_->add_result(arguments)->run_callback();
  };
  const CLI::results_t from_user = option_->results();
  try {
    take({text});
    if (!from_user.empty()) take(from_user);
  } catch (const CLI::ConversionError&) {
    return InvalidArgumentError("'" + text + "' is not a value that it takes");
  } catch (const CLI::ParseError& error) {
    return InvalidArgumentError(
        std::string(absl::StripPrefix(error.what(), option_->get_name() + ": ")));
  }
  return OkStatus();
}

std::optional<Command::Option> Command::Find(const std::string& name) const {
  CLI::Option* option = app_->get_option_no_throw("--" + name);
  if (option == nullptr || option == app_->get_help_ptr() || option == app_->get_version_ptr())
    return std::nullopt;
  return Option(option);
}

Command::Option Command::Add(const std::string& names, bool& flag, const std::string& help) const {
  return Option(app_->add_flag(names, flag, help));
}

Command::Option Command::Add(const std::string& names, std::string& value,
                             const std::string& help) const {
  return Option(app_->add_option(names, value, help)->capture_default_str());
}

Command::Option Command::Add(const std::string& names, std::vector<std::string>& values,
                             const std::string& help) const {
  return Option(app_->add_option(names, values, help)->allow_extra_args(!names.starts_with('-')));
}

Command::Option Command::Add(const std::string& names, uint32_t& value,
                             const std::string& help) const {
  return Option(app_->add_option(names, value, help)->capture_default_str());
}

Command::Option Command::Add(const std::string& names, double& value,
                             const std::string& help) const {
  return Option(app_->add_option(names, value, help)->capture_default_str());
}

Command::Option Command::AddSize(const std::string& names, uint64_t& bytes,
                                 const std::string& help) const {
  const auto parse = [names, &bytes](const std::string& text) {
    const Result<uint64_t> size = ParseByteSize(text);
    if (!size.ok()) throw CLI::ValidationError(names, size.status().message());
    bytes = *size;
  };
  CLI::Option* option =
      app_->add_option_function<std::string>(names, parse, help)->type_name("SIZE");
  return Option(bytes == 0 ? option : option->default_str(FormatByteSize(bytes)));
}

Command Command::AddSubcommand(const std::string& name, const std::string& description) const {
  CLI::App* subcommand =
      app_->add_subcommand(name, description)->fallthrough()->require_subcommand(0);
  app_->require_subcommand(1);
  return Command(description.empty() ? subcommand->group("") : subcommand);
}

bool Command::chosen() const { return app_->parsed(); }

CommandLine::CommandLine(const std::string& program, const std::string& description)
    : app_(std::make_unique<CLI::App>(description, program)) {
  app_->set_version_flag("--version", program + " " TESSERA_VERSION);
}

CommandLine::~CommandLine() = default;

int CommandLine::Run(int argc, char** argv, const std::function<Status()>& run) {
  const auto fail = [this](const std::string& cause, int exit_code) {
    std::fprintf(stderr, "%s: %s\n", app_->get_name().c_str(), Printable(cause).c_str());
    return exit_code;
  };
  try {
    app_->parse(argc, argv);
    const Status status = run();
    return status.ok() ? 0 : fail(status.message(), 1);
  } catch (const CLI::Success& help_or_version) {
    return app_->exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    return fail(std::string(error.what()) + " (see --help)", 2);
  } catch (const std::exception& error) {
    return fail(error.what(), 1);
  }
}

}  // namespace tessera
