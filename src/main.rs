fn main() -> std::process::ExitCode {
    replhold::cli::main()
}
