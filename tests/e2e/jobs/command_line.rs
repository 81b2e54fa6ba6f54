use crate::support::Shell;

fn with_inputs() -> Shell {
    let shell = Shell::new();
    shell.file("x.txt", "3 4").file("y.txt", "1 1");
    shell.ok("blas copy x.txt --dtype float32 --out x.npy");
    shell.ok("blas copy y.txt --dtype float32 --out y.npy");
    shell
}

#[test]
fn the_documented_job_file_runs() {
    let (page, shell) = (include_str!("../../../docs/jobs.md"), with_inputs());
    shell.file("fit.toml", page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap());
    let id = shell.ok("job submit fit.toml --wait");
    assert_eq!(
        shell.ok(&format!("job fetch {id} --out results")),
        "results/y.npy results/length.npy"
    );
    assert_eq!(
        [shell.ok("blas copy results/y.npy"), shell.ok(&format!("job fetch {id} length --out -"))],
        ["16 21", "5"]
    );
    assert!(shell.ok(&format!("job show {id}")).contains("{\"dot\":{\"value\":{\"real\":132.0}}}"));
    assert!(shell.ok("job list --state succeeded --limit 5000").contains(&id));
    assert_eq!(shell.ok(&format!("job cancel {id}")), "succeeded");
    shell.ok(&format!("job delete {id}"));
    shell.fails(&format!("job wait {id}"), "UNKNOWN_JOB");
}

#[test]
fn the_documented_loop_runs_until_its_test_passes() {
    let (page, shell) = (include_str!("../../../docs/graphs.md"), with_inputs());
    shell.file("halve.toml", page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap());
    let id = shell.ok("job submit halve.toml --wait");
    assert_eq!(shell.ok(&format!("job fetch {id} x --out -")), "0.375 0.5");
    assert!(
        shell
            .ok(&format!("job show {id}"))
            .contains(r#""iterations":"3","value":0.625,"stopReason":"STOP_REASON_CONVERGED""#)
    );
}

#[test]
fn a_mistake_in_a_job_file_is_named() {
    let shell = with_inputs();
    for (step, cause) in [
        ("op = 'axpee'", "line 3: there is no op \"axpee\""),
        ("op = 'scal'\nalpha = 2\nx = 'z'", "x: there is no input or buffer named \"z\""),
        ("op = 'scal'\nalfa = 2", "no \"alfa\" here, only n, alpha, x"),
        ("op = 'scal'\nrepeat = 0", "repeat must be"),
        ("steps = [{ op = 'scal', x = 'z' }]", "its step 1: x: there is no input"),
        ("steps = [{ steps = [] }]", "a loop cannot hold another"),
        ("x = 'x'", "it needs an op"),
        ("kernel = 'k'\nfile = 'none.cl'\nglobal = [1]", "none.cl"),
    ] {
        shell
            .file("job.toml", format!("inputs.x = 'x.npy'\n\n[[steps]]\n{step}"))
            .fails("job submit job.toml", cause);
    }
    shell.file("job.toml", "inputs.x = 'x.npy'\n[[steps]]\nop = 'scal'\nx = 'x'");
    let id = shell.ok("job submit job.toml");
    shell.fails(&format!("job wait {id}"), "failed at command 1 (Scal): alpha is required");
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn a_job_file_runs_kernels() {
    let (shell, file) = (with_inputs(), if crate::kernels::is_cuda() { "k.cu" } else { "k.cl" });
    shell.file(
        file,
        crate::kernels::source("KERNEL add(GLOBAL float* x, float a) { x[ID(0)] += a; }"),
    );
    shell.file("job.toml", format!("inputs.x = 'x.npy'\noutputs = ['x']\n[[steps]]\nfile = '{file}'\nkernel = 'add'\nglobal = [2]\nargs = ['x', 'float32:0.5']\nrepeat = 3"));
    assert_eq!(
        shell.ok(&format!("job fetch {} --out -", shell.ok("job submit job.toml --wait"))),
        "4.5 5.5"
    );
}

#[test]
fn a_reader_that_has_gone_leaves_no_work_undone() {
    let shell = with_inputs();
    let inputs = "inputs = { x = 'x.npy', y = 'y.npy' }\noutputs = ['x', 'y']\n[[steps]]\nop = 'scal'\nx = 'x'";
    assert!(!shell.file("bad.toml", inputs).unread("job submit bad.toml --wait"));
    let id =
        shell.file("good.toml", format!("{inputs}\nalpha = 2")).ok("job submit good.toml --wait");
    assert!(shell.unread(&format!("job fetch {id} --out results")));
    assert_eq!(shell.ok("blas dot results/x.npy results/y.npy"), "14");
}
