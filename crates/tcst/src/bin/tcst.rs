//! The `tcst` command.

fn main() -> std::process::ExitCode {
    tcst::main()
}
