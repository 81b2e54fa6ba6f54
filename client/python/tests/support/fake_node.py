from concurrent.futures import ThreadPoolExecutor

import grpc

from remgpu.v1.device_pb2 import ListDevicesResponse


class FakeNode(grpc.GenericRpcHandler):
    """Lists one device, and refuses all else. It adds the device's name to `asked` when it does."""

    def __init__(self, device, queued_jobs, asked):
        identity = {"instance": device.name, "address": device.name}
        self._listing = ListDevicesResponse(
            devices=[device], queued_jobs=queued_jobs, node=identity
        )
        self._listing.devices[0].node.CopyFrom(self._listing.node)
        self._asked = asked
        self._server = grpc.server(ThreadPoolExecutor(1), [self])
        self.url = f"http://127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()

    def service(self, call):
        if call.method.endswith("/ListDevices"):
            return grpc.unary_unary_rpc_method_handler(lambda *_: self._listing.SerializeToString())
        self._asked.append(self._listing.devices[0].name)
        return None

    def close(self):
        self._server.stop(None).wait()
