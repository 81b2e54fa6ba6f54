//! The `remgpu` command.

mod admin;
mod bench;
mod blas;
mod config;
mod demo;
mod devices;
mod files;
mod health;
mod job;
mod kernel;
mod mem;
mod output;
mod own_server;
mod progress;
mod run;
mod serve;
mod store;
mod target;
mod top;
mod usage;

use std::io;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Remote GPU compute over gRPC.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(flatten)]
    server: target::Target,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve this machine's devices
    Serve(serve::Args),
    /// Run an unmodified program on a server's GPU
    Run(run::Args),
    /// Solve Longley's regression with remote Level-1 calls
    Demo(demo::Args),
    /// Succeed if a server takes new work
    Health(health::Args),
    /// List a server's devices
    Devices(devices::Args),
    /// Show memory counters and the buffer table, or manage published buffers
    Mem(mem::Args),
    /// Run one BLAS routine on .npy or text files
    Blas(blas::Args),
    /// Build an OpenCL or CUDA kernel, and run it on .npy files
    Kernel(kernel::Args),
    /// Submit batch jobs, and follow them
    #[command(subcommand)]
    Job(job::Action),
    /// Show devices, tenants and contexts as they are now
    Top(top::Args),
    /// Report past use of device time and memory
    Usage(usage::Args),
    /// Suspend tenants, end contexts, drain devices, reload, or read the audit log
    #[command(subcommand)]
    Admin(admin::Action),
    /// Check a server's configuration file, or print an example
    #[command(subcommand)]
    Config(config::Action),
    /// Check or back up the jobs and usage on a server's disk
    #[command(subcommand)]
    Store(store::Action),
    /// Make a token for a tenant
    Token(config::TokenArgs),
    /// Measure a server beside local baselines
    Bench(bench::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// What a server runs in the processes that it starts
    #[command(name = serve::WORKER_COMMAND, hide = true)]
    Worker,
}

fn main() -> ExitCode {
    let Cli { server: target, command } = Cli::parse();
    let server = &target;
    let outcome = match command {
        Command::Serve(args) => serve::run(args),
        Command::Run(args) => run::run(server, args),
        Command::Demo(args) => demo::run(server, args),
        Command::Health(args) => health::run(target, args),
        Command::Devices(args) => devices::run(server, args),
        Command::Mem(args) => mem::run(server, args),
        Command::Blas(args) => blas::run(server, args),
        Command::Kernel(args) => kernel::run(server, args),
        Command::Worker => remgpu_server::run_worker().map_err(Into::into),
        Command::Job(action) => job::run(server, action),
        Command::Top(args) => top::run(server, args),
        Command::Usage(args) => usage::run(server, args),
        Command::Admin(action) => admin::run(server, action),
        Command::Config(action) => config::run(action),
        Command::Store(action) => store::run(action),
        Command::Token(args) => config::token(args),
        Command::Bench(args) => bench::run(server, args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "remgpu", &mut script);
            io::Write::write_all(&mut io::stdout(), &script).map_err(Into::into)
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // A reader such as `head` has seen all it wants.
        Err(error) if error.downcast_ref().is_some_and(is_broken_pipe) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn is_broken_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}
