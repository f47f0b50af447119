// The server's socket.
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runtime/serve/serve.h"

static bool is_loopback(const struct sockaddr *address) {
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

static bool open_socket(const struct addrinfo *place, pv_listener *out) {
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char host[64], port[8];
    out->socket = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (out->socket < 0 ||
        setsockopt(out->socket, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(out->socket, place->ai_addr, place->ai_addrlen) != 0 ||
        listen(out->socket, SOMAXCONN) != 0 ||
        getsockname(out->socket, (struct sockaddr *)&bound, &size) != 0 ||
        getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return false;
    snprintf(out->address, sizeof out->address,
             place->ai_family == AF_INET6 ? "http://[%s]:%s" : "http://%s:%s", host, port);
    return true;
}

pv_status pv_listen(const char *host, size_t port, bool guarded, pv_listener *out, pv_error *err) {
    if (!host) host = "127.0.0.1";
    char service[24];
    snprintf(service, sizeof service, "%zu", port);
    pv_shown shown = pv_show_text(pv_text_of(host));
    struct addrinfo *places, wanted = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    *out = (pv_listener){.socket = -1};
    int code = getaddrinfo(host, service, &wanted, &places);
    if (code != 0)
        return pv_fail(err, PV_ERROR_USAGE, "--host `%s` is no address: %s", shown.text,
                       gai_strerror(code));
    // Most clients try IPv4 for a name that has both kinds.
    const struct addrinfo *place = places;
    while (place && place->ai_family != AF_INET) place = place->ai_next;
    if (!place) place = places;
    pv_status status = PV_OK;
    if (!guarded && !is_loopback(place->ai_addr))
        status = pv_fail(err, PV_ERROR_USAGE,
                         "other machines can reach %s, so it needs a bearer token: put one in the "
                         "environment variable PROVISO_TOKEN",
                         shown.text);
    else if (!open_socket(place, out))
        status = pv_fail(err, PV_ERROR_IO, "cannot listen on %s, port %zu: %s", shown.text, port,
                         strerror(errno));
    freeaddrinfo(places);
    return status;
}
