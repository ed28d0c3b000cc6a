package main

import "time"

func later() {
	time.Sleep(time.Hour)
}

func main() {
	time.Sleep(time.Second)
	later()
}
