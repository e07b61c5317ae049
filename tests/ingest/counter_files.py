"""Small files in the form of rocprofv3's counter CSV, with the times that a test gives."""

HEADER = (
    "Dispatch_Id,Agent_Id,Queue_Id,Process_Id,Thread_Id,Grid_Size,Kernel_Id,Kernel_Name,"
    "Workgroup_Size,LDS_Block_Size,Scratch_Size,VGPR_Count,SGPR_Count,Counter_Name,Counter_Value,"
    "Start_Timestamp,End_Timestamp\n"
)
SECOND = 10**9


def counter_csv(*durations, at=0, counter="SQ_WAVES"):
    """One kernel, run once for each duration from second `at` on."""
    starts = (10**15 + at * SECOND + place * 10**6 for place in range(len(durations)))
    rows = (
        f"{id},Agent 1,1,42,42,1024,1,gemm,256,0,0,32,48,{counter},100.0,{start},{start + ns}\n"
        for id, (start, ns) in enumerate(zip(starts, durations, strict=True), 1)
    )
    return (HEADER + "".join(rows)).encode()
