package files

import (
	"io/fs"
	"os"
	"syscall"
)

func hardLinked(file *os.File) bool {
	var info syscall.ByHandleFileInformation
	return syscall.GetFileInformationByHandle(syscall.Handle(file.Fd()), &info) == nil && info.NumberOfLinks > 1
}

// On Windows the new file takes its access rights from its folder.

func copyOwner(*os.File, fs.FileInfo) error { return nil }

func copyAttributes(*os.File, string) {}
