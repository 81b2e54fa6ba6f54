//! The table through which the loader calls the driver, and the symbols by which it finds that.

#![allow(non_snake_case)]

use std::ffi::{c_char, c_void};
use std::sync::LazyLock;
use std::{mem, ptr};

use opencl_sys::cl_icd::cl_icd_dispatch;

use super::entry::{EntryPoint, Named};
use super::pointers::{Handle, Out, Text};
use crate::context::{self, Context};
use crate::event::{self, Event};
use crate::kernel::{self, Kernel};
use crate::memory::{self, Memory};
use crate::object::{on_destruction, release, retain};
use crate::program::{self, Program};
use crate::queue::{self, Queue};
use crate::sampler::{self, Sampler};
use crate::{device, platform, unsupported};

macro_rules! table {
    ($($call:ident: $function:expr,)*) => {{
        // SAFETY: each slot is an optional function, for which zeros are none.
        let mut table: cl_icd_dispatch = unsafe { mem::zeroed() };
        $({
            struct Call;
            impl Named for Call {
                const NAME: &str = stringify!($call);
            }
            // SAFETY: the function takes the call's arguments, each as a type of the same layout.
            #[allow(clippy::missing_transmute_annotations)]
            { table.$call = unsafe { mem::transmute(EntryPoint::address::<Call>($function)) }; }
        })*
        table
    }};
}

static TABLE: LazyLock<cl_icd_dispatch> = LazyLock::new(|| {
    let table = table! {
        clGetPlatformIDs: platform::ids,
        clGetPlatformInfo: platform::info,
        clUnloadCompiler: platform::unload_compiler,
        clUnloadPlatformCompiler: platform::unload_own_compiler,
        clGetDeviceIDs: device::ids,
        clGetDeviceInfo: device::info,
        clRetainDevice: device::check,
        clReleaseDevice: device::check,
        clCreateContext: context::create,
        clCreateContextFromType: context::create_from_type,
        clRetainContext: retain::<Context>,
        clReleaseContext: release::<Context>,
        clGetContextInfo: context::info,
        clSetContextDestructorCallback: on_destruction::<Context>,
        clCreateCommandQueue: queue::create,
        clCreateCommandQueueWithProperties: queue::create_with_properties,
        clRetainCommandQueue: retain::<Queue>,
        clReleaseCommandQueue: queue::release,
        clGetCommandQueueInfo: queue::info,
        clFlush: queue::flush,
        clFinish: queue::finish,
        clEnqueueMarker: queue::markers::plain_marker,
        clEnqueueBarrier: queue::markers::plain_barrier,
        clEnqueueWaitForEvents: queue::markers::wait_for_events,
        clEnqueueMarkerWithWaitList: queue::markers::marker,
        clEnqueueBarrierWithWaitList: queue::markers::barrier,
        clCreateUserEvent: event::create_user_event,
        clSetUserEventStatus: event::set_user_status,
        clWaitForEvents: event::wait_for_all,
        clGetEventInfo: event::info,
        clGetEventProfilingInfo: event::profiling_info,
        clSetEventCallback: event::set_callback,
        clRetainEvent: retain::<Event>,
        clReleaseEvent: release::<Event>,
        clCreateBuffer: memory::buffer::create,
        clCreateBufferWithProperties: memory::buffer::create_with_properties,
        clCreateSubBuffer: memory::buffer::create_part,
        clRetainMemObject: retain::<Memory>,
        clReleaseMemObject: release::<Memory>,
        clGetMemObjectInfo: memory::info,
        clSetMemObjectDestructorCallback: on_destruction::<Memory>,
        clEnqueueMigrateMemObjects: memory::migrate,
        clEnqueueReadBuffer: memory::buffer_commands::read,
        clEnqueueWriteBuffer: memory::buffer_commands::write,
        clEnqueueCopyBuffer: memory::buffer_commands::copy,
        clEnqueueFillBuffer: memory::buffer_commands::fill,
        clEnqueueReadBufferRect: memory::rectangles::read,
        clEnqueueWriteBufferRect: memory::rectangles::write,
        clEnqueueCopyBufferRect: memory::rectangles::copy,
        clEnqueueMapBuffer: memory::map::buffer,
        clEnqueueMapImage: memory::map::image,
        clEnqueueUnmapMemObject: memory::map::unmap,
        clGetSupportedImageFormats: memory::formats::list,
        clCreateImage: memory::image::create,
        clCreateImage2D: memory::image::create_2d,
        clCreateImage3D: memory::image::create_3d,
        clCreateImageWithProperties: memory::image::create_with_properties,
        clGetImageInfo: memory::image::info,
        clEnqueueReadImage: memory::image_commands::read,
        clEnqueueWriteImage: memory::image_commands::write,
        clEnqueueFillImage: memory::image_commands::fill,
        clEnqueueCopyImage: memory::image_commands::copy,
        clEnqueueCopyImageToBuffer: memory::image_commands::copy_to_buffer,
        clEnqueueCopyBufferToImage: memory::image_commands::copy_from_buffer,
        clCreateSampler: sampler::create,
        clCreateSamplerWithProperties: sampler::create_with_properties,
        clRetainSampler: retain::<Sampler>,
        clReleaseSampler: release::<Sampler>,
        clGetSamplerInfo: sampler::info,
        clCreateProgramWithSource: program::create_with_source,
        clCreateProgramWithBinary: program::create_with_binary,
        clRetainProgram: retain::<Program>,
        clReleaseProgram: release::<Program>,
        clBuildProgram: program::build::build,
        clCompileProgram: program::build::compile,
        clLinkProgram: program::build::link,
        clGetProgramInfo: program::queries::info,
        clGetProgramBuildInfo: program::queries::build_info,
        clCreateKernel: kernel::create,
        clCreateKernelsInProgram: kernel::create_all,
        clCloneKernel: kernel::duplicate,
        clRetainKernel: retain::<Kernel>,
        clReleaseKernel: release::<Kernel>,
        clGetKernelInfo: kernel::info,
        clGetKernelArgInfo: kernel::argument_info,
        clGetKernelWorkGroupInfo: kernel::work_group_info,
        clSetKernelArg: kernel::arguments::set,
        clEnqueueNDRangeKernel: kernel::launch::over_range,
        clEnqueueTask: kernel::launch::task,
        clCreateSubDevices: unsupported::sub_devices,
        clCreateSubDevicesEXT: unsupported::sub_devices,
        clRetainDeviceEXT: device::check,
        clReleaseDeviceEXT: device::check,
        clCreateProgramWithBuiltInKernels: unsupported::built_in_kernels,
        clGetPipeInfo: unsupported::pipe_info,
        clSetCommandQueueProperty: unsupported::operation,
        clEnqueueNativeKernel: unsupported::operation,
        clEnqueueSVMFree: unsupported::operation,
        clEnqueueSVMMemcpy: unsupported::operation,
        clEnqueueSVMMemFill: unsupported::operation,
        clEnqueueSVMMap: unsupported::operation,
        clEnqueueSVMUnmap: unsupported::operation,
        clEnqueueSVMMigrateMem: unsupported::operation,
        clSetKernelArgSVMPointer: unsupported::operation,
        clSetKernelExecInfo: unsupported::operation,
        clGetKernelSubGroupInfo: unsupported::operation,
        clGetKernelSubGroupInfoKHR: unsupported::operation,
        clGetDeviceAndHostTimer: unsupported::operation,
        clGetHostTimer: unsupported::operation,
        clSetDefaultDeviceCommandQueue: unsupported::operation,
        clSetProgramReleaseCallback: unsupported::operation,
        clSetProgramSpecializationConstant: unsupported::operation,
        clGetGLObjectInfo: unsupported::operation,
        clGetGLTextureInfo: unsupported::operation,
        clGetGLContextInfoKHR: unsupported::operation,
        clEnqueueAcquireGLObjects: unsupported::operation,
        clEnqueueReleaseGLObjects: unsupported::operation,
        clEnqueueAcquireEGLObjectsKHR: unsupported::operation,
        clEnqueueReleaseEGLObjectsKHR: unsupported::operation,
        clCreateEventFromGLsyncKHR: unsupported::object_from_2,
        clCreateProgramWithIL: unsupported::object_from_3,
        clCreateFromGLBuffer: unsupported::object_from_3,
        clCreateFromGLRenderbuffer: unsupported::object_from_3,
        clCreateEventFromEGLSyncKHR: unsupported::object_from_3,
        clCreatePipe: unsupported::object_from_5,
        clCreateFromGLTexture: unsupported::object_from_5,
        clCreateFromGLTexture2D: unsupported::object_from_5,
        clCreateFromGLTexture3D: unsupported::object_from_5,
        clCreateFromEGLImageKHR: unsupported::object_from_5,
    };
    cl_icd_dispatch {
        clGetExtensionFunctionAddress: Some(any_function),
        clGetExtensionFunctionAddressForPlatform: Some(platform_function),
        clSVMAlloc: Some(svm_alloc),
        clSVMFree: Some(svm_free),
        ..table
    }
});

/// What every object must start with.
pub fn dispatch_table() -> &'static cl_icd_dispatch {
    &TABLE
}

/// A function that programs and loaders ask for by name.
fn extension_function(name: &str) -> *mut c_void {
    let address = match name {
        "clIcdGetPlatformIDsKHR" => TABLE.clGetPlatformIDs.map(|entry| entry as *mut c_void),
        "clGetPlatformInfo" => TABLE.clGetPlatformInfo.map(|entry| entry as *mut c_void),
        _ => None,
    };
    address.unwrap_or_default()
}

unsafe extern "C" fn any_function(name: *const c_char) -> *mut c_void {
    // SAFETY: `Text` is such a pointer, and the program has passed this one.
    let name: Text = unsafe { mem::transmute(name) };
    name.get().map_or(ptr::null_mut(), |name| extension_function(&name))
}

unsafe extern "C" fn platform_function(_: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: the program has passed the name.
    unsafe { any_function(name) }
}

extern "C" fn svm_alloc(_: *mut c_void, _: u64, _: usize, _: u32) -> *mut c_void {
    remgpu_dropin::say_once(format_args!("clSVMAlloc: {}", unsupported::ABSENT));
    ptr::null_mut()
}

extern "C" fn svm_free(_: *mut c_void, _: *mut c_void) {}

/// Loaders find the driver's other functions through this one.
#[unsafe(no_mangle)]
extern "C" fn clGetExtensionFunctionAddress(name: Text) -> *mut c_void {
    name.get().map_or(ptr::null_mut(), |name| extension_function(&name))
}

/// Some look for this one themselves.
#[unsafe(no_mangle)]
extern "C" fn clIcdGetPlatformIDsKHR(room: u32, platforms: Out<Handle>, count: Out<u32>) -> i32 {
    platform::ids(room, platforms, count).map_or_else(|failure| failure.code, |()| 0)
}
