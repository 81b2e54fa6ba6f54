//! A job file's steps that run a kernel.

use std::path::PathBuf;

use anyhow::{Context, Result};
use remgpu_client::proto::v1::{self, argument};
use serde::Deserialize;

use super::Steps;
use crate::files::raw::{self, with_element};
use crate::kernel;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct KernelStep {
    file: PathBuf,
    kernel: String,
    #[serde(default)]
    options: Vec<String>,
    global: Vec<u64>,
    #[serde(default)]
    local: Vec<u64>,
    #[serde(default)]
    offset: Vec<u64>,
    #[serde(default)]
    args: Vec<String>,
    timeout_seconds: Option<f64>,
}

impl Steps<'_> {
    pub(super) fn launch(&mut self, step: KernelStep) -> Result<v1::LaunchKernelRequest> {
        let KernelStep {
            file,
            kernel: name,
            options,
            global,
            local,
            offset,
            args,
            timeout_seconds,
        } = step;
        let next = self.programs.len() as u64 + 1;
        // Each kernel that is made from a template has a build of its own.
        let instantiations = Vec::from_iter(name.contains('<').then(|| name.clone()));
        let build = (file.clone(), [&options[..], &instantiations].concat());
        let program = *self.programs.entry(build).or_insert(next);
        if program == next {
            let (language, source) = kernel::read_source(&self.folder.join(&file))?;
            self.push(v1::CreateProgramRequest {
                handle: program,
                language: language.into(),
                source,
                name: kernel::source_name(&file),
                ..Default::default()
            });
            self.push(v1::BuildProgramRequest {
                program,
                options,
                instantiations,
                ..Default::default()
            });
        }
        let next = self.kernels.len() as u64 + 1;
        let kernel = *self.kernels.entry((program, name.clone())).or_insert(next);
        if kernel == next {
            self.push(v1::CreateKernelRequest {
                handle: kernel,
                program,
                name,
                ..Default::default()
            });
        }
        let argument = |text: &String| {
            Ok(v1::Argument {
                kind: Some(self.argument(text).with_context(|| format!("argument {text:?}"))?),
            })
        };
        let arguments = args.iter().map(argument).collect::<Result<_>>()?;
        Ok(v1::LaunchKernelRequest {
            kernel,
            arguments,
            global,
            local,
            offset,
            timeout_seconds,
            ..Default::default()
        })
    }

    fn argument(&self, text: &str) -> Result<argument::Kind> {
        Ok(match text.split_once(':') {
            None => match (self.handle(text), text) {
                (Ok(buffer), _) => argument::Kind::Buffer(v1::Element { buffer, offset: 0 }),
                (Err(_), "null") => argument::Kind::NullPointer(v1::NullPointer {}),
                (Err(_), "true" | "false") => argument::Kind::Boolean(text == "true"),
                (Err(unknown), _) => return Err(unknown),
            },
            Some(("local", bytes)) => {
                argument::Kind::LocalBytes(bytes.parse().context("give a number of bytes")?)
            }
            Some((name, parts)) => {
                let data_type = raw::data_type(name)?;
                let data = with_element!(data_type, T => bytemuck::cast_slice(&raw::parse_all::<T>(parts)?).into());
                argument::Kind::Scalar(v1::ScalarArgument {
                    r#type: data_type.into(),
                    data,
                    values: Vec::new(),
                })
            }
        })
    }
}
