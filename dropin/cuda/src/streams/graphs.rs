//! Captured graphs, and the executable ones made from them. Their nodes stay in the worker.

use remgpu_cuda_calls::wire::Argument;

use super::Stream;
use crate::device::{Device, call, output};
use crate::objects;
use crate::status::{Result, Status, ensure};

pub struct Graph {
    pub device: &'static Device,
    pub number: u64,
}

pub struct Executable {
    device: &'static Device,
    pub number: u64,
}

impl Graph {
    pub fn node_count(&self) -> Result<u64> {
        let arguments = [Argument::Object(self.number), Argument::Value(0), output(8)];
        Ok(self.device.ask_driver(call("cuGraphGetNodes", arguments))?.number(0))
    }

    pub fn instantiate(&self, flags: u64) -> Result<Executable> {
        let number = objects::new_number();
        let arguments =
            [Argument::New(number), Argument::Object(self.number), Argument::Value(flags)];
        self.device.ask_driver(call("cuGraphInstantiateWithFlags", arguments))?;
        Ok(Executable { device: self.device, number })
    }
}

impl Executable {
    /// `function` launches it, or only uploads it.
    pub fn start(&self, function: &str, stream: Stream) -> Result {
        ensure(stream.device == self.device, Status::INVALID_VALUE)?;
        super::capture::forbid(stream)?;
        let work = stream.work(function, [Argument::Object(self.number), stream.argument()]);
        self.device.send(work)
    }

    /// Gives the status, and the `cudaGraphExecUpdateResult`.
    pub fn update(&self, graph: &Graph) -> Result<(i32, u32)> {
        ensure(graph.device == self.device, Status::INVALID_VALUE)?;
        let arguments = [Argument::Object(self.number), Argument::Object(graph.number), output(24)];
        let outcome = self.device.ask(call("cuGraphExecUpdate_v2", arguments))?;
        Ok((outcome.status, crate::host::low_half(outcome.number(0))))
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        self.device.destroy("cuGraphDestroy", self.number);
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        self.device.destroy("cuGraphExecDestroy", self.number);
    }
}
