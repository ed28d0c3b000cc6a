fn main() -> std::process::ExitCode {
    replhold::main()
}
