//! What the server needs to know of its own schema before a request has been decoded.

use std::collections::HashMap;
use std::sync::LazyLock;

use prost::Message;
use prost::encoding::{WireType, decode_key, decode_varint};
use prost_types::field_descriptor_proto::{Label, Type};
use prost_types::{DescriptorProto, FileDescriptorSet};

pub const PACKAGE: &str = "remgpu.v1.";
/// prost refuses anything deeper.
const DEEPEST: u32 = 100;

static SCHEMA: LazyLock<Schema> = LazyLock::new(Schema::read);

#[derive(Default)]
struct Schema {
    methods: HashMap<String, Method>,
    /// By full name: the fields that are lists of messages or strings, or are messages themselves.
    messages: HashMap<String, Vec<Field>>,
}

pub struct Method {
    /// As `remgpu.v1.Service/Method`.
    pub name: String,
    pub takes_stream: bool,
    request: String,
}

struct Field {
    number: u32,
    is_list: bool,
    /// Empty for a string.
    message: String,
}

impl Schema {
    fn read() -> Self {
        let mut schema = Self::default();
        for file in FileDescriptorSet::decode(remgpu_proto::DESCRIPTORS).unwrap_or_default().file {
            for message in file.message_type.iter() {
                schema.add(&format!(".{}", file.package()), message);
            }
            for (service, method) in file
                .service
                .iter()
                .flat_map(|service| service.method.iter().map(move |method| (service, method)))
            {
                let name = format!("{PACKAGE}{}/{}", service.name(), method.name());
                schema.methods.insert(
                    name.clone(),
                    Method {
                        name,
                        takes_stream: method.client_streaming(),
                        request: method.input_type().into(),
                    },
                );
            }
        }
        schema
    }

    fn add(&mut self, scope: &str, message: &DescriptorProto) {
        let name = format!("{scope}.{}", message.name());
        for nested in message.nested_type.iter() {
            self.add(&name, nested);
        }
        let fields = message.field.iter().filter_map(|field| {
            let is_list = field.label() == Label::Repeated;
            let matters = field.r#type() == Type::Message
                || is_list && matches!(field.r#type(), Type::String | Type::Bytes);
            matters.then(|| Field {
                number: field.number().cast_unsigned(),
                is_list,
                message: field.type_name().into(),
            })
        });
        self.messages.insert(name, fields.collect());
    }

    /// Counts up to where the bytes stop making sense, which is as far as a decoder gets.
    fn count(
        &self,
        message: &str,
        mut bytes: &[u8],
        depth: u32,
        entries: &mut usize,
    ) -> Option<()> {
        let fields =
            self.messages.get(message).filter(|fields| !fields.is_empty() && depth <= DEEPEST)?;
        loop {
            let (number, wire_type) = decode_key(&mut bytes).ok()?;
            let length = match wire_type {
                WireType::Varint => decode_varint(&mut bytes).ok().map(|_| 0)?,
                WireType::SixtyFourBit => 8,
                WireType::ThirtyTwoBit => 4,
                WireType::LengthDelimited => decode_varint(&mut bytes).ok()?.try_into().ok()?,
                // What a group holds is counted as if it stood outside.
                WireType::StartGroup | WireType::EndGroup => 0,
            };
            let value = bytes.split_off(..length)?;
            if let Some(field) = fields.iter().find(|field| field.number == number) {
                *entries += usize::from(field.is_list);
                self.count(&field.message, value, depth + 1, entries);
            }
        }
    }
}

impl Method {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        SCHEMA.methods.values()
    }

    pub fn at(path: &str) -> Option<&'static Self> {
        SCHEMA.methods.get(path.trim_start_matches('/'))
    }

    /// Whether its request is a chunk of data, with nothing to count.
    pub fn is_bulk(&self) -> bool {
        self.request.ends_with(".UploadRequest")
    }

    pub fn is_execute(&self) -> bool {
        self.request.ends_with(".ExecuteRequest")
    }

    /// Whether it only shows or ends what is on the server, and starts nothing.
    pub fn is_oversight(&self) -> bool {
        let (service, method) = self.name[PACKAGE.len()..].split_once('/').unwrap_or_default();
        matches!(service, "AdminService" | "ControlService" | "DeviceService")
            || matches!(
                method,
                "ListJobs" | "GetJob" | "CancelJob" | "FindJobs" | "CancelJobs" | "ListFairShares"
            )
    }

    /// Whether it opens a context or submits jobs.
    pub fn starts_work(&self) -> bool {
        self.name.ends_with("/OpenContext") || self.name.contains("/SubmitJob")
    }

    /// Whether the server holds its first request, decoded, until it answers.
    pub fn keeps_first_message(&self) -> bool {
        !self.takes_stream || self.request.contains(".SubmitJob")
    }

    /// The messages and strings in all the lists of an encoded request.
    pub fn list_entries(&self, request: &[u8]) -> usize {
        let mut entries = 0;
        SCHEMA.count(&self.request, request, 0, &mut entries);
        entries
    }
}
