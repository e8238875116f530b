/*
 * Joined to each object whose lines are counted. The counts live in a shared
 * file, so all processes add to the same ones, the agent can read them at any
 * moment, and a process that is killed loses none.
 */
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

static uint64_t *counts;

#define COUNT(slot) __atomic_fetch_add(&counts[slot], 1, __ATOMIC_RELAXED)
#define COUNTER(name, slot) \
	__attribute__((visibility("hidden"))) void name(void) { COUNT(slot); }

__attribute__((constructor(101))) static void
map_counts(void)
{
	static const char problem[] = "error: cannot map " COUNTS_FILE "\n";
	int			file = open(COUNTS_FILE, O_RDWR);

	counts = mmap(0, SLOTS * sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

	/* Going on without counting would say that the patch never ran. */
	if (counts == MAP_FAILED)
	{
		write(STDERR_FILENO, problem, sizeof problem - 1);
		_exit(1);
	}
	close(file);
	COUNT(0);
}

