//! Compiling and linking clients' OpenCL C. This runs only in workers.
//!
//! Drivers differ in whether a compiled object can be saved, and in what it then tells of its
//! kernels. So the code of an object or a library is its sources, and a link compiles them again.

use std::ptr;

use opencl3::error_codes::{
    CL_INVALID_BUILD_OPTIONS, CL_INVALID_COMPILER_OPTIONS, CL_INVALID_LINKER_OPTIONS,
    CL_LINK_PROGRAM_FAILURE, CL_SUCCESS, error_text,
};
use opencl3::program::{CL_PROGRAM_BINARIES, CL_PROGRAM_KERNEL_NAMES, compile_program};
use opencl3::program::{
    CL_PROGRAM_NUM_KERNELS, get_program_data, get_program_info, release_program,
};

use super::properties::text;
use super::raw::{Checked, Owned, Status};
use super::session::{LazySession, kernel};
use super::source::Prepared;
use super::{signature, typedefs};
use crate::error::{Result, error};
use crate::program::{Binary, Build, Goal, Product, Source, c_string};

const DESCRIBE_PARAMETERS: &str = "-cl-kernel-arg-info";
/// With that option, NVIDIA's compiler writes PTX that it cannot read for a kernel with no parameters.
const NVIDIA_SYNTAX_ERROR: &str = "Parsing error near '}'";
/// How NVIDIA's compiler tells of a bad option. Its code is that of any failed build.
const NVIDIA_BAD_OPTION: &str = "Error in processing command line";

/// With an executable's kernels, in the order of its signatures.
type Outcome = Result<(Build, Vec<Owned>)>;

/// What the driver has made, or its code for why it has not, and its log.
struct Attempt {
    program: Status<Owned>,
    log: String,
}

pub(super) struct Builder<'a> {
    pub session: &'a LazySession,
    pub source: &'a Source,
}

impl Builder<'_> {
    pub fn build(&self) -> Outcome {
        let first = self.build_with(DESCRIBE_PARAMETERS)?;
        if first.0.binary.is_some() || !first.0.log.contains(NVIDIA_SYNTAX_ERROR) {
            return Ok(first);
        }
        // Signatures can be read without that option only if no kernel has parameters.
        self.build_with("").or_else(|_| {
            let advice = "\nThis driver cannot describe a kernel that has no parameters beside one that has; give it an unused one.";
            Ok((Build { log: first.0.log + advice, binary: None }, Vec::new()))
        })
    }

    fn build_with(&self, option: &str) -> Outcome {
        let Goal { product, linked, .. } = &self.source.goal;
        let sources = self.sources()?;
        let attempt = match product {
            _ if !linked.is_empty() => self.link(&sources, option)?,
            Product::Executable => self.compile(self.source, option, false)?,
            Product::Object | Product::Library => self.compile(self.source, option, true)?,
        };
        let program = match attempt.program {
            Ok(program) => program,
            Err(code) => return self.refusal(code, attempt.log),
        };
        let may_print = sources.iter().any(may_print);
        let mut binary =
            Binary { code: Vec::new(), may_print, product: *product, kernels: Vec::new() };
        let mut kernels = Vec::new();
        if *product == Product::Executable {
            kernels = self.describe(&program, &mut binary)?;
        } else {
            binary.code = postcard::to_stdvec(&sources)
                .map_err(|cause| error!(Internal, "an object was not encoded: {cause}"))?;
        }
        Ok((Build { log: attempt.log, binary: Some(binary) }, kernels))
    }

    /// Those of what is linked, or else its own.
    fn sources(&self) -> Result<Vec<Source>> {
        let mut sources = Vec::new();
        for code in &self.source.goal.linked {
            let decoded = postcard::from_bytes::<Vec<Source>>(code);
            sources.extend(decoded.map_err(|_| error!(InvalidValue, "an object is damaged"))?);
        }
        if self.source.goal.linked.is_empty() {
            sources.push(self.source.clone());
        }
        Ok(sources)
    }

    fn refusal(&self, code: i32, log: String) -> Outcome {
        let log = if log.trim().is_empty() { error_text(code).into() } else { log };
        if self.source.goal.skips_typedefs && blames_options(code, &log) {
            return Err(error!(InvalidValue, "the driver refused the options: {log}"));
        }
        Ok((Build { log, binary: None }, Vec::new()))
    }

    fn compile(&self, source: &Source, option: &str, is_object: bool) -> Result<Attempt> {
        let prepared = Prepared::new(source)?;
        let options = c_string(&format!("{option} {}", prepared.options))?;
        let program = self.session.program(&prepared.text)?;
        let (status, log) = if is_object {
            let devices = [self.session.device()];
            let status =
                compile_program(program.raw, &devices, &options, &[], &[], None, ptr::null_mut());
            (status, self.session.log(&program))
        } else {
            self.session.compile(&program, &options)
        };
        Ok(Attempt { program: status.map(|()| program), log: prepared.translate(&log) })
    }

    fn link(&self, sources: &[Source], option: &str) -> Result<Attempt> {
        let mut objects = Vec::new();
        for source in sources {
            match self.compile(source, option, true)? {
                Attempt { program: Ok(object), .. } => objects.push(object),
                failed => return Ok(failed),
            }
        }
        let mut options = self.source.options.clone();
        if self.source.goal.product == Product::Library {
            options.insert(0, "-create-library".into());
        }
        // PoCL needs that option here too, though OpenCL does not list it for a link.
        let options = options.join(" ");
        match self.link_objects(&objects, &format!("{options} {option}"))? {
            Attempt { program: Err(CL_INVALID_LINKER_OPTIONS), .. } => {
                self.link_objects(&objects, &options)
            }
            attempt => Ok(attempt),
        }
    }

    fn link_objects(&self, objects: &[Owned], options: &str) -> Result<Attempt> {
        let options = c_string(options)?;
        let inputs: Vec<_> = objects.iter().map(|object| object.raw).collect();
        let count = u32::try_from(inputs.len()).unwrap_or(u32::MAX);
        let context = self.session.context()?;
        let device = self.session.device();
        let mut code = CL_LINK_PROGRAM_FAILURE;
        // cl3's own function drops the program of a failed link, which has the log.
        let raw = cl3::load_library().as_ref().ok().and_then(|loader| {
            let (options, inputs) = (options.as_ptr(), inputs.as_ptr());
            let unused = ptr::null_mut();
            loader.clLinkProgram(
                context.raw,
                1,
                &device,
                options,
                count,
                inputs,
                None,
                unused,
                &mut code,
            )
        });
        // SAFETY: it is a new program.
        let own = |raw| unsafe { Owned::new(raw, release_program) };
        let program = raw.filter(|raw| !raw.is_null()).map(own);
        let log = program.as_ref().map(|program| self.session.log(program)).unwrap_or_default();
        Ok(Attempt { program: program.filter(|_| code == CL_SUCCESS).ok_or(code), log })
    }

    /// Fills in an executable's code and signatures, and returns its kernels.
    fn describe(&self, program: &Owned, binary: &mut Binary) -> Result<Vec<Owned>> {
        let count = get_program_info(program.raw, CL_PROGRAM_NUM_KERNELS);
        // Drivers mishandle the names of a program without kernels: PoCL leaves the text unwritten.
        let names = match count.checked("clGetProgramInfo")?.to_size() {
            0 => Ok(Vec::new()),
            _ => get_program_data(program.raw, CL_PROGRAM_KERNEL_NAMES),
        };
        let names = text(names.checked("clGetProgramInfo")?);
        let Goal { linked, skips_typedefs, .. } = &self.source.goal;
        let asks_compiler = linked.is_empty() && !skips_typedefs;
        let mut kernels = Vec::new();
        for name in names.split(';').filter(|name| !name.is_empty()) {
            let kernel = kernel(program, &c_string(name)?)?;
            let mut signature = signature::read(name, &kernel, self.session.device())?;
            if !asks_compiler {
                signature::try_sizes(&mut signature, &kernel);
            }
            binary.kernels.push(signature);
            kernels.push(kernel);
        }
        if asks_compiler {
            typedefs::resolve(&mut binary.kernels, &|questions, names| {
                self.probe(questions, names)
            });
        }
        let code =
            get_program_info(program.raw, CL_PROGRAM_BINARIES).checked("clGetProgramInfo")?;
        binary.code = code.to_vec_vec_uchar().pop().unwrap_or_default();
        Ok(kernels)
    }

    /// The required size of each named kernel's work-group, if the source builds with this after it.
    fn probe(&self, questions: &str, names: &[String]) -> Option<Vec<u64>> {
        let text = format!("{}{questions}", self.source.text);
        let source = Source { text, ..self.source.clone() };
        let program = self.compile(&source, "-w", false).ok()?.program.ok()?;
        let size = |name: &String| {
            let kernel = kernel(&program, &c_string(name).ok()?).ok()?;
            let required = signature::required_work_group_size(&kernel, self.session.device());
            required.ok()?.map(|sizes| sizes[0])
        };
        names.iter().map(size).collect()
    }
}

fn blames_options(code: i32, log: &str) -> bool {
    let codes = [CL_INVALID_BUILD_OPTIONS, CL_INVALID_COMPILER_OPTIONS, CL_INVALID_LINKER_OPTIONS];
    codes.contains(&code) || log.trim_start().starts_with(NVIDIA_BAD_OPTION)
}

fn may_print(source: &Source) -> bool {
    let mut texts = source.options.iter().chain([&source.text]);
    texts.any(|text| text.contains("printf") || text.contains("include"))
}

#[cfg(test)]
mod tests {
    use opencl3::error_codes::CL_BUILD_PROGRAM_FAILURE;

    use super::*;

    #[test]
    fn a_bad_option_is_told_from_bad_source_on_either_kind_of_driver() {
        let from_nvidia = format!("{NVIDIA_BAD_OPTION}: -no-such-option");
        let in_source = format!("k.cl:1:2: error: {NVIDIA_BAD_OPTION}");
        assert!(blames_options(CL_INVALID_BUILD_OPTIONS, ""));
        assert!(blames_options(CL_BUILD_PROGRAM_FAILURE, &from_nvidia));
        assert!(!blames_options(CL_BUILD_PROGRAM_FAILURE, &in_source));
    }
}
