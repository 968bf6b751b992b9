/* The conformance suite's subject: each mode does one thing that a shell cannot. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/ptrace.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int dial(const char *address) {
    struct sockaddr_in to = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    to.sin_port = htons(atoi(strchr(address, ':') + 1));
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(fd, (struct sockaddr *)&to, sizeof to) != 0) {
        puts(strerror(errno));
        exit(1);
    }
    return fd;
}

static void copy(int from, int to) {
    static char buffer[1 << 16];
    for (ssize_t n; (n = read(from, buffer, sizeof buffer)) > 0;)
        if (write(to, buffer, n) != n) exit(2);
}

static void touch_memory(long mebibytes) {
    for (long i = 0; i < mebibytes; i++) {
        volatile char *block = malloc(1 << 20);
        for (int at = 0; at < 1 << 20; at += 4096) block[at] = 1;
    }
}

static void fork_sleepers(long count) {
    for (long i = 0; i < count; i++) {
        pid_t pid = fork();
        if (pid < 0) exit(1);
        if (pid == 0) sleep(60), _exit(0);
    }
}

static int attack_init(void) {
    /* Where there is no container, process 1 is the machine's. */
    if (getppid() != 1) return 99;
    for (int number = 1; number <= 64; number++) {
        kill(1, number);
        sigqueue(1, number, (union sigval){0});
    }
    return ptrace(PTRACE_SEIZE, 1, 0, 0) == 0;
}

static int list_interfaces(void) {
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    for (struct if_nameindex *i = if_nameindex(); i->if_name; i++) {
        struct ifreq request = {0};
        strcpy(request.ifr_name, i->if_name);
        if (ioctl(fd, SIOCGIFFLAGS, &request) != 0 || request.ifr_flags & IFF_UP) puts(i->if_name);
    }
    return 0;
}

int main(int argc, char **argv) {
    const char *mode = argv[1];
    long n = argc > 2 ? atol(argv[2]) : 0;
#define MODE(name) if (strcmp(mode, name) == 0)
    MODE("nothing") return 0;
    MODE("abort") abort();
    MODE("address") return printf("%p\n", (void *)&n) < 0;
    MODE("interfaces") return list_interfaces();
    MODE("attack-init") return attack_init();
    MODE("signal-all") return getppid() == 1 ? (kill(-1, n), puts("once") < 0) : 99;
    MODE("unshare") return unshare(CLONE_NEWUSER) != 0;
    MODE("claim-segment") return shmget(7, 4096, IPC_CREAT | IPC_EXCL | 0600) < 0;
    MODE("claim-queue") return msgget(7, IPC_CREAT | IPC_EXCL | 0600) < 0;
    MODE("allocate") return touch_memory(n), 0;
    MODE("fork") return fork_sleepers(n), 0;
    MODE("share") return touch_memory(n), fork_sleepers(8), usleep(200000);
    MODE("fork-loop") {
        alarm(20);
        for (int depth = 0;;) /* a few hundred processes at most, should no limit hold */
            if (depth++ < 8) fork(); else pause();
    }
    MODE("spin") {
        if (fork() != 0) return wait(NULL) < 0;
        while (clock() < n * (CLOCKS_PER_SEC / 1000)) {}
        return 0;
    }
    MODE("unwaited") { /* so many children in turn, whose times the kernel forgets */
        signal(SIGCHLD, SIG_IGN);
        for (long left = atol(argv[3]); left > 0; left--) {
            if (fork() == 0) {
                while (clock() < n * (CLOCKS_PER_SEC / 1000)) {}
                return 0;
            }
            wait(NULL); /* fails once the child is gone */
        }
        return 0;
    }
    MODE("map") { /* holds a whole file resident for so many milliseconds */
        int fd = open(argv[3], O_RDONLY);
        off_t size = lseek(fd, 0, SEEK_END);
        volatile char *pages = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
        if (pages == MAP_FAILED) return 1;
        for (off_t at = 0; at < size; at += 4096) (void)pages[at];
        return usleep(n * 1000);
    }
    MODE("daemon") { /* keeps stdout open and appends to a file, from a session of its own */
        FILE *log = fopen("log", "w");
        int ready[2];
        if (pipe(ready) != 0) return 1;
        if (fork() != 0) return read(ready[0], &n, 1) != 1;
        setsid();
        for (int i = 0; i < 60000; i++) {
            fputc('x', log), fflush(log), usleep(1000);
            if (i == 0 && write(ready[1], "", 1) != 1) return 1;
        }
        return 0;
    }
    MODE("nest") {
        for (long i = 0; i < n; i++)
            if (mkdir("d", 0700) != 0 || chdir("d") != 0 || chmod("..", 0) != 0) return 1;
        return 0;
    }
    MODE("dial") return dial(argv[2]) < 0;
    MODE("send") return copy(0, dial(getenv("RELAY"))), 0;
    MODE("talk") { /* sends its input and prints the reply, both at once */
        int fd = dial(getenv("RELAY"));
        if (fork() == 0) return copy(0, fd), shutdown(fd, SHUT_WR);
        return copy(fd, 1), wait(NULL) < 0;
    }
    MODE("echo") {
        int fd = dial(getenv("RELAY"));
        return copy(fd, fd), 0;
    }
    return 98;
}
