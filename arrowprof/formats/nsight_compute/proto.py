"""What is read of ProfilerReport.proto, which is in Nsight Compute's extras/FileFormat.

Text is declared as bytes, since nothing makes a program's names UTF-8. The environment and ncu's
own command line are not declared, and so are never read.
"""

from arrowprof.io.protobuf_schema import Field, message_classes


def _result(metrics: int, context: int, **others: Field) -> dict[str, Field]:
    return {
        "MetricResults": Field(metrics, "ProfileMetricResult", True),
        "ContextID": Field(context, "uint32"),
        **others,
    }


_MESSAGES = {
    "FileHeader": {"Version": Field(1, "uint32")},
    "BlockHeader": {
        "NumSources": Field(1, "uint32"),
        "NumResults": Field(2, "uint32"),
        "SessionDetails": Field(3, "ReportSessionDetails"),
        "StringTable": Field(4, "ProfilerStringTable"),
        "PayloadSize": Field(5, "uint32"),
        "Process": Field(6, "ProcessInfo"),
        "NumRangeResults": Field(7, "uint32"),
        "NumCmdlistResults": Field(8, "uint32"),
        "NumGraphResults": Field(9, "uint32"),
    },
    "ReportSessionDetails": {
        "ProcessID": Field(1, "uint32"),
        "CreationTime": Field(2, "uint64"),
        "ExecutableSettings": Field(9, "ExecutableSettings"),
    },
    "ExecutableSettings": {
        "ExecutablePath": Field(1, "bytes"),
        "CmdlineAgruments": Field(3, "bytes"),  # NVIDIA's spelling.
    },
    "ProfilerStringTable": {"Strings": Field(1, "bytes", True)},
    "ProcessInfo": {"ProcessID": Field(1, "uint32"), "ProcessName": Field(3, "bytes")},
    "ProfileResult": _result(
        metrics=13,
        context=22,
        KernelMangledName=Field(5, "bytes"),
        KernelFunctionName=Field(6, "bytes"),
        KernelDemangledName=Field(7, "bytes"),
        GridSize=Field(10, "Uint64x3"),
        BlockSize=Field(11, "Uint64x3"),
        StreamID=Field(23, "uint32"),
    ),
    "RangeResult": _result(metrics=4, context=11),
    "CmdlistResult": _result(metrics=4, context=11, StreamID=Field(12, "uint32")),
    "GraphResult": _result(metrics=4, context=11, StreamID=Field(12, "uint32")),
    "Uint64x3": {axis: Field(number, "uint64") for number, axis in enumerate("XYZ", 1)},
    "ProfileMetricResult": {
        "NameId": Field(1, "uint32"),
        "MetricValue": Field(2, "bytes"),
        "MetricValueList": Field(3, "ProfileMetricListElement", True),
    },
    "ProfileMetricListElement": {
        "CorrelationId": Field(1, "bytes"),
        "ElementValue": Field(2, "bytes"),
    },
    # Any number of ProfileMetricValues, end to end. The fields above keep theirs as bytes for this.
    "ProfileMetricValues": {
        "StringValue": Field(1, "bytes", True),
        "FloatValue": Field(2, "float", True),
        "DoubleValue": Field(3, "double", True),
        "Uint32Value": Field(4, "uint32", True),
        "Uint64Value": Field(5, "uint64", True),
    },
}
CLASSES = message_classes(_MESSAGES, "proto2")
