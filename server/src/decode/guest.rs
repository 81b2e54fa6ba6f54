//! The commands of an unmodified CUDA program.

use std::sync::Arc;

use remgpu_proto::v1;

use super::{Admission, Placement};
use crate::fault::{Result, invalid};
use crate::guest::{Delivery, Guest, unsupported};
use crate::schedule::Work;

impl Admission<'_> {
    pub(super) fn start_cuda(&self, request: &v1::StartCudaRequest) -> Result<Work> {
        let context = self.context.clone();
        context.tenant.check_may_run_kernels()?;
        let isolate = self.isolate()?;
        if !context.device.engine.serves_guests() {
            let name = &context.device.description.name;
            return Err(unsupported(format!(
                "CUDA programs need a CUDA device, which {name} is not"
            )));
        }
        let weak = Arc::downgrade(&context);
        let begin_work = Box::new(move || Some(weak.upgrade()?.begin_work()));
        let (config, activity) = (&context.queue_config, &context.activity);
        let guest = Guest::start(isolate, config, activity, begin_work, request.encoding)?;
        context.guest.get_or_init(|| guest);
        let installed = isolate.guest_libraries.clone();
        Ok(Work::with_result(None, move |_| {
            context.keep_headroom()?;
            Ok(v1::StartCudaResponse {
                libraries: installed.files.keys().cloned().collect(),
                fingerprint: installed.fingerprint.clone(),
            })
        }))
    }

    pub(super) fn run_cuda(&mut self, request: v1::RunCudaRequest) -> Result<Work> {
        let delivery = self.guest()?.batch(request)?;
        Ok(self.hand_to_guest(delivery))
    }

    pub(super) fn find_cuda_module(&mut self, request: &v1::FindCudaModuleRequest) -> Result<Work> {
        Ok(match self.guest()?.find_image(request)? {
            Some(delivery) => self.hand_to_guest(delivery),
            None => self.answer_now(v1::FindCudaModuleResponse { found: false }),
        })
    }

    pub(super) fn send_cuda_module(&mut self, request: v1::SendCudaModuleRequest) -> Result<Work> {
        let delivery = self.guest()?.image_piece(request)?;
        Ok(self.hand_to_guest(delivery))
    }

    /// A reload can take the right away from a program that is running.
    fn guest(&self) -> Result<&Guest> {
        self.context.tenant.check_may_run_kernels()?;
        self.context.guest.get().ok_or_else(|| invalid("context", "has had no StartCuda"))
    }

    fn hand_to_guest(&mut self, delivery: Delivery) -> Work {
        self.placement = Placement::Guest(delivery);
        Work::nothing()
    }
}
