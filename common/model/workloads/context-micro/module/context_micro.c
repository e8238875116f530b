/* Times the life of a short-lived memory context. */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "portability/instr_time.h"
#include "utils/memutils.h"

PG_MODULE_MAGIC;

/* Long enough to drown the clock's cost, short enough to be one turn. */
#define OPERATIONS_PER_CALL 50000

/* Returns the nanoseconds from creating a context to having deleted it. */
PG_FUNCTION_INFO_V1(context_ns);
Datum
context_ns(PG_FUNCTION_ARGS)
{
	int			allocations = PG_GETARG_INT32(0);
	int			bytes = PG_GETARG_INT32(1);
	int			contexts;
	instr_time	start;
	instr_time	elapsed;

	if (allocations < 0 || bytes < 0)
		ereport(ERROR, errmsg("allocations and bytes must not be negative"));
	contexts = 1 + OPERATIONS_PER_CALL / (1 + allocations / 4);

	INSTR_TIME_SET_CURRENT(start);
	for (int i = 0; i < contexts; i++)
	{
		MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "timed",
													  ALLOCSET_DEFAULT_SIZES);

		for (int j = 0; j < allocations; j++)
			(void) MemoryContextAlloc(context, bytes);
		MemoryContextDelete(context);
		CHECK_FOR_INTERRUPTS();
	}
	INSTR_TIME_SET_CURRENT(elapsed);
	INSTR_TIME_SUBTRACT(elapsed, start);

	PG_RETURN_FLOAT8(INSTR_TIME_GET_DOUBLE(elapsed) * 1e9 / contexts);
}
