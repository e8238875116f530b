/*
 * Preloaded into a node while it loads data, and never while it is timed. It gives the clients'
 * sessions the same entropy and the same clock on every variant.
 *
 * Both depend only on how many sessions and requests came before. All other processes keep the
 * real ones: parallel workers, for one, must not repeat each other's UUIDs.
 */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/types.h>

/* Replaces a library's function under another C name, since headers declare it in several ways. */
#define REPLACE(type, name, ...) \
	type replaced_##name(__VA_ARGS__) __asm__(#name); \
	static __typeof__(replaced_##name) *next_##name; \
	type replaced_##name(__VA_ARGS__)
#define NEXT(name) (next_##name ? next_##name : (next_##name = dlsym(RTLD_NEXT, #name)))

/* A request starts on a multiple of this, so a few more looks at the clock shift nothing. */
#define TICK_MICROSECONDS 100

static uint64_t seed, sessions, requests, stream;
static int64_t now;
/* The time of the last answer of any session, from which the next one goes on. */
static int64_t *latest;
static int has_accepted, is_session, has_answered;
static int entropy_file = -1;

/* SplitMix64's output function. */
static uint64_t mix(uint64_t value)
{
	value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
	value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
	return value ^ (value >> 31);
}

static void fill(unsigned char *bytes, size_t length)
{
	for (size_t at = 0; at < length; at += 8)
	{
		uint64_t	word = mix(stream += 0x9e3779b97f4a7c15);

		memcpy(bytes + at, &word, length - at < 8 ? length - at : 8);
	}
}

static void begin_request(void)
{
	now = ((now > *latest ? now : *latest) / TICK_MICROSECONDS + 1) * TICK_MICROSECONDS;
	stream = mix(mix(seed + sessions) + ++requests);
	has_answered = 0;
}

static void after_fork_in_parent(void)
{
	has_accepted = 0;
}

/* The child that the postmaster forks right after it accepted a connection serves that client. */
static void after_fork_in_child(void)
{
	is_session = has_accepted && latest;
	has_accepted = 0;
	if (is_session)
		begin_request();
}

__attribute__((constructor)) static void start(void)
{
	const char *given_seed = getenv("PATCHBENCH_LOAD_SEED");
	const char *given_time = getenv("PATCHBENCH_LOAD_TIME");
	void	   *shared = mmap(NULL, sizeof *latest, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (!given_seed || !given_time || shared == MAP_FAILED)
		return;
	seed = strtoull(given_seed, NULL, 10);
	latest = shared;
	*latest = strtoll(given_time, NULL, 10) * 1000000;
	pthread_atfork(NULL, after_fork_in_parent, after_fork_in_child);
}

REPLACE(int, accept, int socket, void *address, void *length)
{
	int			accepted = NEXT(accept)(socket, address, length);

	has_accepted = accepted >= 0;
	sessions += has_accepted;
	return accepted;
}

REPLACE(ssize_t, send, int socket, const void *bytes, size_t length, int flags)
{
	if (is_session)
	{
		has_answered = 1;
		if (now > *latest)
			*latest = now;
	}
	return NEXT(send)(socket, bytes, length, flags);
}

/* How bytes are split among calls varies, but how often the two sides take turns does not. */
REPLACE(ssize_t, recv, int socket, void *bytes, size_t length, int flags)
{
	ssize_t		received = NEXT(recv)(socket, bytes, length, flags);

	if (is_session && has_answered && received > 0)
		begin_request();
	return received;
}

/* Each look advances the clock, so that a loop that waits for it ends. */
REPLACE(int, gettimeofday, struct timeval *time, void *zone)
{
	if (!is_session || !time)
		return NEXT(gettimeofday)(time, zone);
	now++;
	time->tv_sec = now / 1000000;
	time->tv_usec = now % 1000000;
	return 0;
}

/* A wait that runs out, such as pg_sleep's, advances the clock by its length. */
REPLACE(int, epoll_wait, int set, void *events, int most, int milliseconds)
{
	int			ready = NEXT(epoll_wait)(set, events, most, milliseconds);

	if (is_session && ready == 0 && milliseconds > 0)
		now += (int64_t) milliseconds * 1000;
	return ready;
}

/* PostgreSQL takes its entropy from OpenSSL where it was built with it, and else from /dev/urandom. */
REPLACE(int, RAND_bytes, unsigned char *bytes, int length)
{
	if (!is_session)
		return NEXT(RAND_bytes) ? next_RAND_bytes(bytes, length) : 0;
	fill(bytes, length);
	return 1;
}

#define REPLACE_OPEN(name) \
	REPLACE(int, name, const char *path, int flags, ...) \
	{ \
		va_list		rest; \
		int			file; \
		va_start(rest, flags); \
		file = NEXT(name)(path, flags, va_arg(rest, int)); \
		va_end(rest); \
		if (is_session && file >= 0 && strcmp(path, "/dev/urandom") == 0) \
			entropy_file = file; \
		return file; \
	}
REPLACE_OPEN(open)
REPLACE_OPEN(open64)

REPLACE(ssize_t, read, int file, void *bytes, size_t length)
{
	if (!is_session || file < 0 || file != entropy_file)
		return NEXT(read)(file, bytes, length);
	fill(bytes, length);
	return length;
}

REPLACE(int, close, int file)
{
	if (file == entropy_file)
		entropy_file = -1;
	return NEXT(close)(file);
}
