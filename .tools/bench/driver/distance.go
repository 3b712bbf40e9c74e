package main

import (
	"context"
	"fmt"
	"net"
	"time"
)

// furtherAway returns the port of a proxy to PostgreSQL that adds `delay` to each round trip. The proxy ends with ctx.
func furtherAway(ctx context.Context, port int, delay time.Duration) (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", port))
			if err != nil {
				client.Close()
				continue
			}
			// All the delay is on the way there, because each sleep overshoots a little.
			go carry(client, server, delay)
			go carry(server, client, 0)
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

// carry goes on reading while earlier bytes are on their way, as a long wire would.
func carry(from, to net.Conn, delay time.Duration) {
	type packet struct {
		bytes []byte
		dueAt time.Time
	}
	wire := make(chan packet, 1024)
	defer close(wire)
	go func() {
		defer to.Close()
		for each := range wire {
			time.Sleep(time.Until(each.dueAt))
			_, _ = to.Write(each.bytes) // The other direction notices a closed connection.
		}
	}()
	buffer := make([]byte, 1<<16)
	for {
		length, err := from.Read(buffer)
		if err != nil {
			return
		}
		wire <- packet{append([]byte(nil), buffer[:length]...), time.Now().Add(delay)}
	}
}
