//! The `saga` command.

fn main() -> std::process::ExitCode {
    saga::cli_main()
}
