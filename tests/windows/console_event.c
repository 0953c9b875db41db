// console_event PROCESS_ID EVENT: does to one process what its console would do to all of its own.
// 0 is Ctrl+C, 1 is Ctrl+Break, and 2 is the closing of the console.
#include <stdlib.h>
#include <windows.h>

int main(int count, char **arguments) {
	if (count != 3) return 2;
	HANDLE process = OpenProcess(PROCESS_ALL_ACCESS, FALSE, strtoul(arguments[1], NULL, 10));
	DWORD_PTR event = strtoul(arguments[2], NULL, 10);
	FARPROC handlers = GetProcAddress(GetModuleHandleA("kernelbase.dll"), "CtrlRoutine");
	if (!process || !handlers) return 1;
	HANDLE thread = CreateRemoteThread(process, NULL, 0, (LPTHREAD_START_ROUTINE)handlers, (void *)event, 0, NULL);
	if (!thread) return 1;
	if (event == CTRL_CLOSE_EVENT) {
		// Windows waits for five seconds. A busy test machine gets longer.
		WaitForSingleObject(thread, 60000);
		TerminateProcess(process, STATUS_CONTROL_C_EXIT);
	}
	return 0;
}
