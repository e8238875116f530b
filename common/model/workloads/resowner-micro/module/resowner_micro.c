/* Times a resource owner through the cheapest resource it tracks: snapshots. */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "portability/instr_time.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"

PG_MODULE_MAGIC;

/* Long enough to drown the clock's cost, short enough to be one turn. */
#define PAIRS_PER_CALL 50000

static void
register_and_release(Snapshot *snapshots, int from, int to, bool last_in_first,
					 ResourceOwner owner)
{
	for (int i = from; i < to; i++)
		RegisterSnapshotOnOwner(snapshots[i], owner);
	for (int i = from; i < to; i++)
		UnregisterSnapshotFromOwner(snapshots[last_in_first ? from + to - 1 - i : i], owner);
}

/* Returns the nanoseconds that one registration and its release take. */
PG_FUNCTION_INFO_V1(resowner_ns);
Datum
resowner_ns(PG_FUNCTION_ARGS)
{
	int			keep = PG_GETARG_INT32(0);
	int			snaps = PG_GETARG_INT32(1);
	bool		last_in_first = PG_GETARG_BOOL(2);
	SnapshotData original = *GetActiveSnapshot();
	ResourceOwner holder;
	ResourceOwner owner;
	Snapshot   *snapshots;
	instr_time	start;
	instr_time	elapsed;
	int64		pairs = 0;

	if (keep < 0 || snaps <= keep)
		ereport(ERROR, errmsg("snaps (%d) must exceed keep (%d); exclude this cell", snaps, keep));

	/*
	 * Registering an uncopied snapshot copies it, which gives distinct keys.
	 * A second owner holds each copy, so the timed loop never frees one.
	 */
	holder = ResourceOwnerCreate(CurrentResourceOwner, "holder");
	owner = ResourceOwnerCreate(CurrentResourceOwner, "timed");
	original.copied = false;
	snapshots = palloc(snaps * sizeof(Snapshot));
	for (int i = 0; i < snaps; i++)
		snapshots[i] = RegisterSnapshotOnOwner(&original, holder);
	for (int i = 0; i < keep; i++)
		RegisterSnapshotOnOwner(snapshots[i], owner);

	/* The first pass grows the owner's table. */
	register_and_release(snapshots, keep, snaps, last_in_first, owner);

	INSTR_TIME_SET_CURRENT(start);
	for (; pairs < PAIRS_PER_CALL; pairs += snaps - keep)
	{
		register_and_release(snapshots, keep, snaps, last_in_first, owner);
		CHECK_FOR_INTERRUPTS();
	}
	INSTR_TIME_SET_CURRENT(elapsed);
	INSTR_TIME_SUBTRACT(elapsed, start);

	for (int i = 0; i < keep; i++)
		UnregisterSnapshotFromOwner(snapshots[i], owner);
	for (int i = 0; i < snaps; i++)
		UnregisterSnapshotFromOwner(snapshots[i], holder);

	PG_RETURN_FLOAT8(INSTR_TIME_GET_DOUBLE(elapsed) * 1e9 / pairs);
}
