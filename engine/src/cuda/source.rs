//! Compiles a client's CUDA C++. This needs NVRTC, but no card.

use std::env;
use std::path::PathBuf;

use super::headers;
use super::nvrtc::{Compilation, Unit};
use super::nvrtc_library::Nvrtc;
use crate::error::Result;
use crate::program::options::BuildOption;
use crate::program::{Source, options};

/// What NVRTC compiles before every program.
const BUILT_IN_HEADER: &str = "__nv_nvrtc_builtin_header.h";

/// Where the toolkit's headers may be, such as `cuda_fp16.h`.
pub(crate) fn header_directories() -> Vec<PathBuf> {
    let toolkit = env::var_os("CUDA_HOME").map_or("/usr/local/cuda".into(), PathBuf::from);
    ["include", "include/cccl"]
        .iter()
        .map(|path| toolkit.join(path))
        .filter(|path| path.is_dir())
        .collect()
}

/// A definition may hold a minus sign, as in `-DLAST=n -one`, so only these end it.
fn starts_option(word: &str) -> bool {
    let starts = ["-D", "-U", "-I", "--", "-std=", "-arch=", "-use_fast_math", "-lineinfo"];
    starts.iter().any(|start| word.starts_with(start)) || ["-G", "-w"].contains(&word)
}

/// If only the instantiations fail, the program is built without them, and the log says why.
pub(super) fn compile(nvrtc: &Nvrtc, source: &Source) -> Result<Compilation> {
    let whole = compile_with(nvrtc, source, &source.instantiations)?;
    if whole.output.is_some() || source.instantiations.is_empty() {
        return Ok(whole);
    }
    let bare = compile_with(nvrtc, source, &[])?;
    Ok(if bare.output.is_some() { Compilation { log: whole.log, ..bare } } else { bare })
}

fn compile_with(nvrtc: &Nvrtc, source: &Source, expressions: &[String]) -> Result<Compilation> {
    let toolkit = header_directories();
    let own = source.headers.iter().map(|header| (&*header.name, &*header.text));
    let mut headers: Vec<_> = headers::beside(&toolkit);
    headers.retain(|(name, _)| source.headers.iter().all(|header| header.name != *name));
    headers.extend(own);
    let attempt = |text: &str, given: &[&BuildOption]| {
        let mut options: Vec<_> = given.iter().map(|option| option.0.clone()).collect();
        let names_target = |option: &String| {
            option.starts_with("-arch") || option.starts_with("--gpu-architecture")
        };
        if !options.iter().any(names_target) {
            options.push(format!("--gpu-architecture={}", nvrtc.architecture));
        }
        options.extend(toolkit.iter().map(|path| format!("-I{}", path.display())));
        let unit = Unit { name: &source.name, text, headers: &headers, expressions };
        nvrtc.compile_unit(&unit, &options)
    };
    let given = options::split(&source.options, starts_option);
    let first = attempt(&source.text, &given.iter().collect::<Vec<_>>())?;
    if first.output.is_some() || !first.log.starts_with(BUILT_IN_HEADER) {
        return Ok(first);
    }
    // A macro such as `T` has broken NVRTC's own header, so the macros are defined after that.
    let directives: String = given.iter().filter_map(BuildOption::as_directive).collect();
    let others: Vec<_> = given.iter().filter(|option| option.as_directive().is_none()).collect();
    attempt(&format!("{directives}#line 1\n{}", source.text), &others)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cuda::ptx;
    use crate::description::Language;

    fn build(text: &str, options: &[&str], instantiations: &[&str]) -> Compilation {
        let owned = |texts: &[&str]| texts.iter().map(|&text| text.into()).collect();
        let source = Source {
            language: Language::CudaCpp,
            name: "my kernels.cu".into(),
            text: text.into(),
            options: owned(options),
            instantiations: owned(instantiations),
            headers: Vec::new(),
            goal: Default::default(),
        };
        compile(&Nvrtc::choose((9, 0), 13_000).unwrap(), &source).unwrap()
    }

    #[test]
    #[ignore = "needs libnvrtc"]
    fn every_header_compiles_without_a_warning_and_holds_the_right_values() {
        let mut text = String::new();
        for (name, _) in headers::beside(&[]) {
            text += &format!("#include <{name}>\n");
        }
        text += r#"
            struct Pair { char first; double second; };
            static_assert(offsetof(Pair, second) == 8 && sizeof(std::int_least16_t) == 2, "");
            static_assert(INT64_MIN == LLONG_MIN && UINT32_MAX == uint32_t(-1), "");
            static_assert(FLT_MAX == 0x1.fffffep127f && FLT_MIN == 0x1p-126f, "");
            static_assert(DBL_MAX == 0x1.fffffffffffffp1023 && DBL_MIN == 0x1p-1022, "");
            static_assert(FLT_EPSILON == 0x1p-23f && DBL_EPSILON == 0x1p-52, "");
            __global__ void show(float* x, uint64_t n) {
                *x = std::isnan(*x) ? INFINITY : std::sqrt(*x) * M_PI;
                std::printf("%" PRIu64 "\n", n);
            }"#;
        let Compilation { log, output } = build(&text, &[], &[]);
        assert_eq!(log.trim(), "");
        assert!(output.unwrap().may_print());
    }

    #[test]
    #[ignore = "needs libnvrtc"]
    fn options_may_hold_spaces_and_messages_name_the_file_and_line() {
        let text = "__global__ void put(T* x) {\n int unused;\n *x = A + B; }";
        for options in [
            &["-DT=unsigned int", "-DA=1 -DB=2"][..],
            &["-D", "T=unsigned int", "-D A=3 -one -DB=(4 - 2) -Done=1 -use_fast_math"],
        ] {
            let Compilation { log, output } = build(text, options, &[]);
            assert!(log.starts_with("my kernels.cu(2): warning"), "{log}");
            let output = output.unwrap();
            assert_eq!(ptx::signatures(&output.ptx)[0].parameters[0].type_name, "unsigned int*");
            assert!(!output.may_print());
        }
        let Compilation { log, output } = build(text, &["-DT=int -DA=1"], &[]);
        assert!(output.is_none() && log.contains("my kernels.cu(3): error"), "{log}");
    }

    #[test]
    #[ignore = "needs libnvrtc"]
    fn a_template_is_instantiated_or_the_log_says_why_not() {
        let text = r#"typedef float real;
            template <class T, int N> __global__ void k(T* x) { static_assert(N < 5, "too many"); }"#;
        let output = build(text, &[], &["k<real, 1 + 2>"]).output.unwrap();
        let [kernel] = &ptx::signatures(&output.ptx)[..] else { panic!("{}", output.ptx) };
        assert_eq!(kernel.name, "k<float, 3>");
        assert_eq!(output.lowered, [kernel.symbol.as_str()]);

        let Compilation { log, output } = build(text, &[], &["k<float, 7>"]);
        assert!(log.contains("too many") && output.unwrap().lowered.is_empty(), "{log}");
    }
}
