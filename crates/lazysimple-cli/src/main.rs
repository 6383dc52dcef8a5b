//! The `lazysimple` command.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    lazysimple_cli::run(std::env::args_os()).into()
}
